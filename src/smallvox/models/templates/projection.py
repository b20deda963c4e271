"""The space in which frames are compared: what varies among takes of one word is taken out.

With W the covariance of the takes' frames about their templates, and B that of the templates' own
frames, it has the leading solutions of (B + W) v = lambda (W + ridge I) v, as LDA does. A frame
may be several parts, such as an encoder's layers. Each part is projected on its own.
"""

from dataclasses import dataclass

import numpy as np

from smallvox.data.batch import Array
from smallvox.models.numerics import leading_directions


def in_parts(frames: Array, parts: int) -> Array:
    """frames x columns -> parts x frames x the columns of a part."""
    return frames.reshape(len(frames), parts, -1).swapaxes(0, 1)


def scatter(deviations: Array, parts: int) -> Array:
    """Each part's sum of outer products."""
    return np.array([part.T @ part for part in in_parts(deviations, parts)])


@dataclass(frozen=True)
class Projection:
    mean: Array
    matrices: Array  # parts x columns x dimensions

    def __call__(self, frames: Array) -> Array:
        """frames x parts x dimensions."""
        projected = in_parts(frames - self.mean, len(self.matrices)) @ self.matrices
        return np.asarray(projected.swapaxes(0, 1))


def whitening(frames: Array, within: Array, ridge: float, dimensions: int) -> Projection:
    """`frames` are the templates', and `within` is W. `ridge` is a share of W's mean variance."""
    mean, matrices = frames.mean(axis=0), []
    between = scatter(frames - mean, len(within)) / len(frames)
    for w, b in zip(within.astype(np.float64), between, strict=True):
        total = b + w
        variances = np.maximum(np.diag(total), 1e-6 * np.diag(total).mean() + 1e-12)
        share = max(float(np.mean(np.diag(w) / variances)), 1e-3)  # one take has no W
        matrices.append(
            leading_directions(total, w + np.diag(ridge * share * variances), dimensions)
        )
    return Projection(mean, np.array(matrices))
