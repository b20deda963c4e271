"""Diagonal GMMs in the text form of Kaldi's DiagGmm."""

import numpy as np

from smallvox.data.batch import Array, blocks
from smallvox.errors import SmallvoxError
from smallvox.models import gmm
from smallvox.system.answers import AnySystem


def _numbers(values: Array) -> str:
    rows = (" ".join(f"{value:.9g}" for value in row) for row in np.atleast_2d(values))
    return "[" + "\n" * (values.ndim - 1) + " " + "\n ".join(rows) + " ]"


def diag_gmms(system: AnySystem) -> list[str]:
    """One for each label, in the labels' order."""
    model = system.members[0].model
    if len(system.members) > 1 or not isinstance(model, gmm.Model) or model.mixtures.full:
        raise SmallvoxError("only a gmm with `covariance: diagonal` can be exported")
    texts = []
    for rows in blocks(len(model.mixtures.weights), model.config.components):
        own = model.mixtures[rows]
        own = own[own.weights > 0]
        weights, means, variances = own.weights, own.means, own.covariances
        constants = np.log(weights) - 0.5 * (
            np.log(2 * np.pi * variances) + means**2 / variances
        ).sum(1)
        fields = {
            "GCONSTS": constants,
            "WEIGHTS": weights,
            "MEANS_INVVARS": means / variances,
            "INV_VARS": 1 / variances,
        }
        body = "".join(f"<{name}> {_numbers(values)}\n" for name, values in fields.items())
        texts.append(f"<DiagGMM>\n{body}</DiagGMM>\n")
    return texts[: len(system.labels)]  # without any cohort
