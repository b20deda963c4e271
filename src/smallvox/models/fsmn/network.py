"""A feedforward sequential memory network: its weights, forward pass and gradients."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Arrays
from smallvox.errors import SmallvoxError
from smallvox.models.fsmn.memory import Memory


@dataclass(frozen=True)
class Shape:
    layers: int = setting(4, 1, 32)
    hidden: int = setting(128, 1, 4096)
    memory: Literal["none", "scalar", "vector"] = "vector"
    back: int = setting(3, 0, 200)
    ahead: int = setting(3, 0, 200)
    stride: int = setting(1, 1, 20)
    projection: int = setting(64, 0, 4096)
    skip: bool = True

    def __post_init__(self) -> None:
        if self.skip and not self.projection:
            raise SmallvoxError("skip needs a projection; set one, or set skip to false")


def initial_weights(shape: Shape, inputs: int, outputs: int, rng: np.random.Generator) -> Arrays:
    def matrix(rows: int, columns: int, gain: float) -> Array:
        return rng.normal(0, np.sqrt(gain / rows), (rows, columns))

    width = shape.projection or shape.hidden
    weights = {}
    for layer in range(shape.layers + 1):
        weights[f"w{layer}"] = matrix(inputs, shape.hidden, 2)
        weights[f"b{layer}"] = np.zeros(shape.hidden)
        if layer == shape.layers:
            break
        if shape.projection:
            weights[f"v{layer}"] = matrix(shape.hidden, width, 0.3 if shape.skip else 1)
        if shape.memory != "none":
            size = shape.back + 1 + shape.ahead, width if shape.memory == "vector" else 1
            weights[f"taps{layer}"] = matrix(*size, 0.5)
        inputs = width * (2 if shape.memory != "none" and not shape.projection else 1)
    weights |= {"out": matrix(shape.hidden, outputs, 0.1), "out_bias": np.zeros(outputs)}
    return {name: array.astype(np.float32) for name, array in weights.items()}


class ForwardPass:
    """One run of the network on x (time x utterances x inputs), where `valid` marks real frames."""

    def __init__(self, shape: Shape, weights: Arrays, x: Array, valid: Array) -> None:
        self.shape, self.weights, self.grid = shape, weights, valid.shape
        self.memory = Memory(shape.back, shape.ahead, shape.stride)
        self.padding = np.flatnonzero(~valid)
        self.inputs: list[Array] = []
        self.hidden: list[Array] = []
        self.windows: list[Array] = []
        x = x.reshape(valid.size, -1)
        for layer in range(shape.layers):
            x = self._remember(layer, self._dense(layer, x), x)
        self.frames = self._dense(shape.layers, x).reshape(*self.grid, -1)
        self.valid = valid

    def _dense(self, layer: int, x: Array) -> Array:
        h: Array = x @ self.weights[f"w{layer}"]
        h += self.weights[f"b{layer}"]
        h.clip(0, np.inf, out=h)
        h[self.padding] = 0
        self.inputs.append(x)
        self.hidden.append(h)
        return h

    def _taps(self, layer: int) -> Array:
        """The compact form adds p(t) to its memory: that is one more on the tap for now."""
        taps = self.weights[f"taps{layer}"].copy()
        taps[self.shape.back] += bool(self.shape.projection)
        return taps

    def _remember(self, layer: int, h: Array, below: Array) -> Array:
        """The next layer's input: [h, m], or in the compact form m alone."""
        shape = self.shape
        m = h @ self.weights[f"v{layer}"] if shape.projection else h
        if shape.memory != "none":
            m, windows = self.memory.forward(m.reshape(*self.grid, -1), self._taps(layer))
            self.windows.append(windows)
            m = m.reshape(len(h), -1) if shape.projection else np.hstack([h, m.reshape(h.shape)])
        if shape.skip and layer:
            m += below
        return m

    def logits(self, importance: Array | float = 1.0) -> Array:
        """utterances x outputs, from the last layer's mean over time, perhaps a weighted one."""
        counted = (self.valid * importance).astype(self.frames.dtype)
        self.pooling_weights = counted / counted.sum(axis=0)
        self.pooled = np.einsum("tu,tuh->uh", self.pooling_weights, self.frames)
        return np.asarray(self.pooled @ self.weights["out"] + self.weights["out_bias"])

    def gradients(self, dlogits: Array) -> Arrays:
        """After `logits`."""
        dh = self.pooling_weights[:, :, None] * (dlogits @ self.weights["out"].T)
        head = {"out": self.pooled.T @ dlogits, "out_bias": dlogits.sum(axis=0)}
        return head | self._backward(dh.reshape(-1, dh.shape[2]))

    def step_logits(self) -> Array:
        """time x utterances x outputs."""
        logits: Array = self.hidden[-1] @ self.weights["out"] + self.weights["out_bias"]
        return logits.reshape(*self.grid, -1)

    def step_gradients(self, dlogits: Array) -> Arrays:
        dlogits = dlogits.reshape(-1, dlogits.shape[2])
        head = {"out": self.hidden[-1].T @ dlogits, "out_bias": dlogits.sum(axis=0)}
        return head | self._backward(dlogits @ self.weights["out"].T)

    def _backward(self, dh: Array) -> Arrays:
        """The gradients of the hidden layers' weights, from that of the last layer's output."""
        shape, weights, grads = self.shape, self.weights, {}
        ones = np.ones(len(dh), dh.dtype)
        dx: Array | None = None
        for layer in range(shape.layers, -1, -1):
            dh *= self.hidden[layer] > 0
            grads[f"w{layer}"], grads[f"b{layer}"] = self.inputs[layer].T @ dh, ones @ dh
            if layer:
                above, dx = dx, dh @ weights[f"w{layer}"].T
                if shape.skip and above is not None:
                    dx += above
                dh = self._remember_gradients(layer - 1, dx, grads)
        return grads

    def _remember_gradients(self, layer: int, dx: Array, grads: Arrays) -> Array:
        shape, dm = self.shape, dx
        if shape.memory != "none":
            dm = dx if shape.projection else dx[:, shape.hidden :]
            dm, grads[f"taps{layer}"] = self.memory.backward(
                dm.reshape(*self.grid, -1), self.windows[layer], self._taps(layer)
            )
            dm = dm.reshape(len(dx), -1)
            if not shape.projection:
                dm += dx[:, : shape.hidden]
        if shape.projection:
            grads[f"v{layer}"] = self.hidden[layer].T @ dm
            dm = dm @ self.weights[f"v{layer}"].T
        return dm
