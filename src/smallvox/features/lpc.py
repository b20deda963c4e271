"""Cepstra of the all-pole model of each frame."""

import numpy as np

from smallvox.data.batch import Array


def levinson(autocorrelation: Array) -> tuple[Array, Array]:
    """Predictor coefficients (order x frames) and residual energy, from lags x frames."""
    r = autocorrelation
    a = np.zeros((len(r) - 1, r.shape[1]))
    error = r[0] * (1 + 1e-6) + 1e-7  # a trace of white noise keeps silence and tones stable
    for i in range(len(a)):
        reflection = np.clip((r[i + 1] - (a[:i] * r[i:0:-1]).sum(axis=0)) / error, -0.9999, 0.9999)
        a[:i] -= reflection * a[:i][::-1]
        a[i] = reflection
        error *= 1 - reflection**2
    return a, error


def lpc_cepstra(autocorrelation: Array, count: int) -> Array:
    """frames x lags -> frames x count. c0 is the log of the residual energy."""
    a, error = levinson(np.ascontiguousarray(autocorrelation.T, np.float64))
    c = np.zeros((count, len(error)))
    c[0] = np.log(error)
    for n in range(1, count):
        k = np.arange(max(1, n - len(a)), n)
        c[n] = (k / n) @ (c[k] * a[n - k - 1]) + (a[n - 1] if n <= len(a) else 0)
    return c.T
