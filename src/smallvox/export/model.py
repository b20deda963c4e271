"""The whole file: long audio in pieces as recognition takes it, and the metadata."""

import json
from pathlib import Path
from typing import Any, cast

import numpy as np
from onnx import TensorProto, helper

from smallvox import __version__
from smallvox.data.audio import FULL_SCALE
from smallvox.data.batch import PIECE_FRAMES, Array
from smallvox.errors import SmallvoxError
from smallvox.export import front_end, network
from smallvox.export.graph import Graph, Value
from smallvox.features.sources import Cepstra
from smallvox.files import atomic
from smallvox.models.fsmn.words import Model
from smallvox.system.answers import AnySystem
from smallvox.system.system import System

OPSET, IR_VERSION = 17, 8  # onnxruntime has read these since 1.13


def _exportable(system: AnySystem) -> System:
    member, source = system.members[0], system.front_end.source
    if not (
        isinstance(system, System)
        and isinstance(member.model, Model)
        and len(system.members) == 1
        and not (system.config.uses_endpoints or system.config.uses_encoder or system.config.cohort)
        and member.config.features.cmvn not in ("speech-mean", "speaker")
    ):
        raise SmallvoxError(
            "only a single network that needs no speech detector can be exported; train one for "
            "single words with --models portable"
        )
    config = source.config if isinstance(source, Cepstra) else None
    if not (config and config.feature_type == "mfcc" and config.snip_edges) or any(
        (config.use_energy, config.dither, config.add_pitch)
    ):
        raise SmallvoxError(
            "only MFCCs with snip-edges, and with no use-energy, dither or add-pitch, can be "
            "exported; train portable on audio, with conf/mfcc.yaml as it came"
        )
    return system


def _typed(value: Value | str, kind: int = TensorProto.FLOAT, shape: Any = None) -> Any:
    name = value if isinstance(value, str) else value.name
    return helper.make_tensor_value_info(name, kind, shape)


def _scores(signal: Value, system: System) -> Value:
    """The mean of the pieces' scores, by their frames. Up to a minute and a half is one piece."""
    graph, member = signal.graph, system.members[0]
    source = cast(Cepstra, system.front_end.source)
    total = (signal.length() - source.framing.length) / source.framing.shift + 1
    last = (total - PIECE_FRAMES // 2) / PIECE_FRAMES

    body = Graph(graph.numbers)
    piece, going = (Value(body, f"{name}_{next(graph.numbers)}") for name in ("piece", "going"))
    stop = body.Where(body.Equal(piece, last), total, (piece + 1) * PIECE_FRAMES)
    frames = front_end.cepstra(signal, body.Range(piece * PIECE_FRAMES, stop, 1), source)
    frames, heard = front_end.audible(frames)
    inputs = front_end.transform(frames, member.config.features, source)
    weight = heard + 1e-9  # so that nothing but silence still gets scores
    weighted = network.scores(inputs, cast(Model, member.model)) * weight
    steps = helper.make_graph(
        body.nodes,
        "a piece",
        [_typed(piece, TensorProto.INT64, []), _typed(going, TensorProto.BOOL, [])],
        [_typed(going, TensorProto.BOOL, []), _typed(weighted), _typed(weight)],
    )
    each, weights = graph.node("Loop", last + 1, True, outputs=2, body=steps)
    mean = graph.ReduceSum(each, [0], keepdims=0) / graph.ReduceSum(weights, keepdims=0)
    return mean * system.calibration.weights[0]


def _thresholds(system: System) -> Array:
    """For each label, the log-odds below which the answer is <unk>."""
    calibration = system.calibration
    found = np.full(len(system.labels), calibration.threshold if calibration.rejects else -1e3)
    if system.balanced and system.balanced.system.calibration.rejects:
        found[system.balanced.scarce] = system.balanced.system.calibration.threshold
    return found


def _metadata(system: System) -> dict[str, str]:
    calibration = system.calibration
    least_scores = -np.logaddexp(0, -_thresholds(system)) * calibration.weights[0]
    values = {
        "labels": system.labels,
        "sample_rate": system.front_end.source.rate,
        "min_scores": least_scores.tolist(),
        "inverse_temperature": calibration.inverse_temperature,
    }
    return {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}


def export(any_system: AnySystem, path: Path) -> None:
    system, graph = _exportable(any_system), Graph()
    signal = graph.Reshape(Value(graph, "samples"), [-1]) * float(FULL_SCALE)
    missing = graph.Max(graph.Sub(system.front_end.source.framing.length, graph.Shape(signal)), 0)
    signal = graph.Pad(signal, graph.Concat([0], missing, axis=0))  # to one frame, at least
    scores = _scores(signal, system)
    if system.balanced:
        even = _scores(signal, system.balanced.system)
        is_scarce = np.isin(np.arange(len(system.labels)), system.balanced.scarce)
        scores = graph.Where(graph.Gather(is_scarce, graph.ArgMax(even, axis=1)), even, scores)
    graph.nodes.append(helper.make_node("Identity", [scores.name], ["scores"]))
    inputs = _typed("samples", shape=[1, "n"])
    outputs = _typed("scores", shape=[1, len(system.labels)])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "smallvox", [inputs], [outputs]),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="smallvox",
        producer_version=__version__,
    )
    helper.set_model_props(model, _metadata(system))
    with atomic(path) as stream:
        stream.write(model.SerializeToString())
