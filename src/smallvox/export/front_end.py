"""features/mfcc.py and features/transform.py as graph nodes. Every matrix is frames x columns."""

import numpy as np

from smallvox.export.graph import Value
from smallvox.features import mfcc
from smallvox.features.sources import LEAST_SHAPE, Cepstra
from smallvox.features.spectrum import NEPERS, Spectrum
from smallvox.features.transform import TransformConfig


def cepstra(signal: Value, frame_numbers: Value, source: Cepstra) -> Value:
    graph, config, framing = frame_numbers.graph, source.config, source.framing
    within, size = np.arange(framing.length), mfcc.Mfcc(config).fft_size
    frames = graph.Gather(signal, graph.Unsqueeze(frame_numbers * framing.shift, [1]) + within)
    if config.remove_dc_offset:
        frames = frames - graph.ReduceMean(frames, axes=[1])
    before = frames.take(np.maximum(within - 1, 0), axis=1)
    frames = (frames - before * config.preemphasis_coefficient) * mfcc.window(config, len(within))
    # The Fourier basis is computed as the file loads: stored, it would outweigh the network.
    turns = graph.Mod(graph.Mul(within[:, None], np.arange(size // 2 + 1)), size)
    angles = graph.Cast(turns, to=1) * (2 * np.pi / size)
    real, imaginary = frames @ graph.Cos(angles), frames @ graph.Sin(angles)
    bands = (real * real + imaginary * imaginary) @ mfcc.mel_filters(config, size)
    return graph.Log(graph.Max(bands, mfcc.EPSILON)) @ mfcc.cepstral_basis(config)


def audible(frames: Value) -> tuple[Value, Value]:
    """Without digital silence, unless that is all there is; and how many had signal."""
    graph = frames.graph
    shape = graph.ReduceSumSquare(graph.Slice(frames, [1], [1 << 30], [1]), axes=[1], keepdims=0)
    heard = graph.Greater(shape, LEAST_SHAPE)
    count = graph.ReduceSum(graph.Cast(heard, to=1), keepdims=0)
    return graph.Compress(frames, graph.Or(heard, graph.Less(count, 1.0)), axis=0), count


def _limit_range(frames: Value, spectrum: Spectrum, decibels: float) -> Value:
    graph = frames.graph
    power = graph.Exp(frames @ spectrum.inverse)
    peak = graph.ReduceMax(graph.ReduceMean(power, axes=[1]))
    return graph.Log(power + peak * np.exp(-decibels * NEPERS)) @ spectrum.basis


def _with_deltas(frames: Value, order: int) -> Value:
    graph, length = frames.graph, frames.length()
    rows, taps, columns = graph.Range(0, length, 1), np.ones(1), [frames]
    for _ in range(order):
        taps = np.convolve(taps, [-0.2, -0.1, 0, 0.1, 0.2])
        around = graph.Unsqueeze(rows, [1]) + (np.arange(len(taps)) - len(taps) // 2)
        windows = frames.take(graph.Clip(around, 0, length - 1))  # frames x taps x columns
        columns.append(graph.ReduceSum(windows * taps[:, None], [1], keepdims=0))
    return graph.Concat(*columns, axis=1)


def transform(frames: Value, config: TransformConfig, source: Cepstra) -> Value:
    graph, columns = frames.graph, source.columns(config.first_cep, config.last_cep)
    if config.dynamic_range and source.spectrum:
        frames = _limit_range(frames, source.spectrum, config.dynamic_range)
    frames = frames.take(columns, axis=1)
    if config.cmvn == "level":
        frames = frames - graph.ReduceMax(frames, axes=[0]) * (columns == 0).astype(float)
    if config.cmvn.startswith("mean"):
        frames = frames - graph.ReduceMean(frames, axes=[0])
    if config.cmvn == "mean-variance":
        frames = frames / graph.Sqrt(graph.Max(graph.ReduceMean(frames * frames, axes=[0]), 1e-10))
    return _with_deltas(frames, config.deltas)
