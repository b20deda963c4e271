"""Model families, on arrays alone. base.py says what a family provides."""

from importlib import import_module
from typing import cast

from smallvox.errors import SmallvoxError
from smallvox.models.base import Family, Scorer
from smallvox.models.frames import FrameFamily, FrameScorer

FAMILIES = {
    "gmm": "smallvox.models.gmm",
    "codebook": "smallvox.models.codebook",
    "ebcl": "smallvox.models.ebcl",
    "hmm": "smallvox.models.hmm",
    "fsmn": "smallvox.models.fsmn",
    "supervector": "smallvox.models.supervector",
    "templates": "smallvox.models.templates",
}


def family(name: str) -> Family[object, Scorer]:
    """Imported on first use, as recognition needs only the model's own."""
    return cast(Family[object, Scorer], import_module(FAMILIES[name]).FAMILY)


def frame_family(name: str) -> FrameFamily[object, FrameScorer]:
    module = import_module(FAMILIES[name])
    if not hasattr(module, "FRAME_FAMILY"):
        raise SmallvoxError(
            f"a {name} can't recognise connected words; use hmm, fsmn, best or pretrained"
        )
    return cast(FrameFamily[object, FrameScorer], module.FRAME_FAMILY)
