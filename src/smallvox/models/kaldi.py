"""Diagonal GMMs in the text form of Kaldi's DiagGmm."""

import numpy as np

from smallvox.data.batch import Array
from smallvox.errors import SmallvoxError
from smallvox.models.system import System


def _numbers(values: Array) -> str:
    rows = (" ".join(f"{value:.9g}" for value in row) for row in np.atleast_2d(values))
    return "[" + "\n" * (values.ndim - 1) + " " + "\n ".join(rows) + " ]"


def diag_gmms(system: System) -> list[str]:
    """One for each label, in the labels' order."""
    member, arrays = system.config.members[0], system.member_arrays(0)
    if len(system.config.members) > 1 or member.family != "gmm" or arrays["covariances"].ndim != 2:
        raise SmallvoxError("only a gmm with `covariance: diagonal` can be exported")
    texts = []
    for rows in np.split(np.arange(len(arrays["weights"])), len(system.labels)):
        rows = rows[arrays["weights"][rows] > 0]
        weights, means, variances = (arrays[n][rows] for n in ("weights", "means", "covariances"))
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
    return texts
