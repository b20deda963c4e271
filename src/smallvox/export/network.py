"""models/fsmn/ as graph nodes, for one utterance."""

import numpy as np

from smallvox.export.graph import Value
from smallvox.models.fsmn.words import Model


def _stacked(frames: Value, count: int, width: int) -> Value:
    """Fewer frames than one step takes are stretched to it."""
    graph, length = frames.graph, frames.length()
    stretched = graph.Max(length, count)
    rows = graph.Range(0, stretched / count * count, 1) * length / stretched
    return graph.Reshape(frames.take(rows), [-1, count * width])


def _memory(h: Value, model: Model, layer: int) -> Value:
    """A convolution over time, of each unit on its own."""
    graph, shape = h.graph, model.config
    units = shape.projection or shape.hidden
    taps = model.weights[f"taps{layer}"] * np.ones(units)
    filtered = graph.Conv(
        graph.Unsqueeze(graph.Transpose(h), [0]),
        taps.T[:, None],
        group=units,
        dilations=[shape.stride],
        pads=[shape.back * shape.stride, shape.ahead * shape.stride],
    )
    return graph.Transpose(graph.Squeeze(filtered, [0]))


def scores(frames: Value, model: Model) -> Value:
    """1 x labels."""
    graph, shape, weights, scaling = frames.graph, model.config, model.weights, model.scaling
    x = _stacked((frames - scaling.mean) * scaling.scale, shape.stack, len(scaling.mean))
    for layer in range(shape.layers):
        m = graph.Relu(x @ weights[f"w{layer}"] + weights[f"b{layer}"])
        m = m @ weights[f"v{layer}"] if shape.projection else m
        if shape.memory != "none":
            memory = _memory(m, model, layer)
            m = m + memory if shape.projection else graph.Concat(m, memory, axis=1)
        x = m + x if shape.skip and layer else m
    h = graph.Relu(x @ weights[f"w{shape.layers}"] + weights[f"b{shape.layers}"])
    attention = weights.get("attention", np.zeros(shape.hidden))
    pooled = graph.Softmax(graph.Transpose(h @ attention[:, None])) @ h
    log_p = graph.LogSoftmax(pooled @ weights["out"] + weights["out_bias"])
    return log_p.take(np.arange(len(weights["out_bias"]) - shape.has_spare_output), axis=1)
