"""models/fsmn/ as graph nodes, for one utterance."""

import numpy as np

from smallvox.data.batch import Array
from smallvox.export.graph import Value
from smallvox.models.fsmn.words import LEAST_RANGE, LOUD, STEEPNESS, Model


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


def _importance(inputs: Value, level_columns: Array) -> Value:
    graph = inputs.graph
    levels = graph.ReduceMin(inputs.take(level_columns, axis=1), axes=[1])
    heights = levels - graph.ReduceMin(levels)
    return graph.Sigmoid((heights / (graph.ReduceMax(heights) + LEAST_RANGE) - LOUD) * STEEPNESS)


def scores(frames: Value, model: Model) -> Value:
    """1 x labels."""
    graph, shape, weights, scaling = frames.graph, model.config, model.weights, model.scaling
    x = inputs = _stacked((frames - scaling.mean) * scaling.scale, shape.stack, len(scaling.mean))
    for layer in range(shape.layers):
        m = graph.Relu(x @ weights[f"w{layer}"] + weights[f"b{layer}"])
        m = m @ weights[f"v{layer}"] if shape.projection else m
        if shape.memory != "none":
            memory = _memory(m, model, layer)
            m = m + memory if shape.projection else graph.Concat(m, memory, axis=1)
        x = m + x if shape.skip and layer else m
    h = graph.Relu(x @ weights[f"w{shape.layers}"] + weights[f"b{shape.layers}"])
    pooled = graph.ReduceMean(h, axes=[0])
    if shape.pooling == "loud":
        importance = _importance(inputs, np.arange(shape.stack) * len(scaling.mean))
        pooled = graph.Transpose(importance / graph.ReduceSum(importance)) @ h
    log_p = graph.LogSoftmax(pooled @ weights["out"] + weights["out_bias"])
    return log_p.take(np.arange(len(weights["out_bias"]) - shape.has_spare_output), axis=1)
