"""Small formulas that several models share."""

import numpy as np

from smallvox.data.batch import Array


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return result


def unit_length(x: Array) -> Array:
    return np.asarray(x / np.sqrt(np.vecdot(x, x) + 1e-12)[..., None])


def leading_directions(wanted: Array, unwanted: Array, count: int) -> Array:
    """As columns, the solutions of `wanted` v = lambda `unwanted` v with the largest lambdas."""
    whiten = np.linalg.inv(np.linalg.cholesky(unwanted)).T
    _, directions = np.linalg.eigh(whiten.T @ wanted @ whiten)
    return np.asarray(whiten @ directions[:, ::-1][:, :count], np.float32)
