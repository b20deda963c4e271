"""Model families. base.py says what a family provides."""

from importlib import import_module
from typing import Any

FAMILIES = {
    "gmm": "smallvox.models.gmm",
    "codebook": "smallvox.models.codebook",
    "ebcl": "smallvox.models.ebcl",
    "hmm": "smallvox.models.hmm",
    "fsmn": "smallvox.models.fsmn",
}


def family(name: str) -> Any:
    return import_module(FAMILIES[name])
