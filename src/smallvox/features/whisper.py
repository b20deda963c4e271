"""The encoder of Whisper (Radford et al., arXiv 2212.04356), on clips of their own length.

    x = gelu(conv(gelu(conv(log_mel)))) + positions
    each layer:  x += attention(norm(x));  x += W2 gelu(W1 norm(x))

Whisper learned on clips padded with silence to 30 s, and does far worse without it. But that
silence's keys and values hardly depend on the clip. So they are computed once, and a clip attends
to a sample of them. The weights have the names that transformers gives them.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from smallvox.data.batch import Array, Arrays, Batch, blocks
from smallvox.features.framing import Framing

RATE = 16_000
MEL_FRAMING = Framing(RATE, 400, 160)
STRIDE = 2  # mel frames a step
STEP_SAMPLES = STRIDE * MEL_FRAMING.shift
HEAD_WIDTH = 64  # in every size of Whisper
DYNAMIC_RANGE = 8.0  # powers of ten
# The normal distribution function is (1 + tanh(x p(x^2))) / 2, to within single precision.
GELU_POLYNOMIAL = (
    *(1.88659367e-9, -1.37016794e-7, 4.02677619e-6, -5.56680882e-5),
    *(-3.16332717e-5, 3.63320363e-2, 0.797885278),
)
CACHE_ROWS = 32
FIRST_SILENT_STEP, SILENCE_STRIDE = 150, 16  # each step that is kept stands for this many


def gelu(x: Array) -> Array:
    """x Phi(x), in place. numpy has no erf, and scipy is slow to import."""
    for rows in blocks(len(x), CACHE_ROWS):
        part = x[rows]
        square = np.minimum(part * part, 100)  # beyond it tanh is 1
        phi = square * GELU_POLYNOMIAL[0]
        for coefficient in GELU_POLYNOMIAL[1:-1]:
            phi += coefficient
            phi *= square
        phi += GELU_POLYNOMIAL[-1]
        phi *= part
        np.tanh(phi, out=phi)
        phi += 1
        part *= phi
        part *= 0.5
    return x


def standardised(x: Array) -> Array:
    """Each row with a mean of zero and a variance of one."""
    centred: Array = x - x.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.vecdot(centred, centred) / x.shape[1] + 1e-5)[:, None]
    return centred


def log_mel(clip: Array, filters: Array) -> Array:
    """Samples within +-1 -> frames x mel bins, scaled as Whisper was trained."""
    length, shift = MEL_FRAMING.length, MEL_FRAMING.shift
    frames = MEL_FRAMING.view(np.pad(clip, length // 2, "reflect"))[: len(clip) // shift]
    spectrum = np.fft.rfft(frames * np.hanning(length + 1)[:-1].astype(np.float32))
    levels = np.log10(np.maximum((spectrum.real**2 + spectrum.imag**2) @ filters.T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - DYNAMIC_RANGE) + 4) / 4)


class Whisper:
    def __init__(self, weights: Arrays) -> None:
        # Column by column, as x @ W' reads them: a short clip's products take a fifth less time.
        self.weights = {
            name: array.astype(
                np.float32, order="F" if name.startswith("layers.") and array.ndim == 2 else "C"
            )
            for name, array in weights.items()
        }

    def _linear(self, name: str, x: Array) -> Array:
        weight = self.weights[f"{name}.weight"]
        y: Array = x @ weight.reshape(len(weight), -1).T
        if f"{name}.bias" in self.weights:  # the keys have none
            y += self.weights[f"{name}.bias"]
        return y

    def _norm(self, name: str, x: Array) -> Array:
        y = standardised(x)
        y *= self.weights[f"{name}.weight"]
        y += self.weights[f"{name}.bias"]
        return y

    def _convolution(self, name: str, batch: Batch, stride: int) -> Batch:
        """Three frames wide, with zeros past each clip's ends."""
        windows = [
            np.lib.stride_tricks.sliding_window_view(np.pad(x, ((1, 1), (0, 0))), 3, 0)[::stride]
            for x in batch
        ]
        stacked = Batch.of(windows)
        rows = stacked.frames.reshape(len(stacked.frames), -1)
        return stacked.with_frames(gelu(self._linear(name, rows)))

    def _heads(self, name: str, x: Array) -> Array:
        """heads x steps x the width of a head."""
        return self._linear(name, x).reshape(len(x), -1, HEAD_WIDTH).swapaxes(0, 1)

    def _attention(self, name: str, batch: Batch) -> Array:
        """softmax(Q K' / sqrt(head width)) V, within each clip and the silence after it."""
        queries, keys, values = (self._heads(f"{name}.{x}_proj", batch.frames) for x in "qkv")
        queries *= HEAD_WIDTH**-0.5
        silent_keys, silent_values = (
            self.weights.get(f"{name}.{x}_proj.silence", keys[:, :0]) for x in "kv"
        )
        mixed = np.empty_like(queries)
        for start, end in pairwise(batch.offsets.tolist()):
            later = max(0, math.ceil((end - start - FIRST_SILENT_STEP) / SILENCE_STRIDE))
            all_keys = np.hstack([keys[:, start:end], silent_keys[:, later:]])
            all_values = np.hstack([values[:, start:end], silent_values[:, later:]])
            attention = all_keys @ queries[:, start:end].mT  # heads x keys x queries
            attention[:, end - start :] += math.log(SILENCE_STRIDE)
            attention -= attention.max(axis=1, keepdims=True)
            np.exp(np.maximum(attention, -60, out=attention), out=attention)  # denormals are slow
            attention /= attention.sum(axis=1, keepdims=True)
            mixed[:, start:end] = attention.mT @ all_values
        return self._linear(f"{name}.out_proj", mixed.swapaxes(0, 1).reshape(batch.frames.shape))

    def layers(self, clips: Sequence[Array], count: int) -> Iterator[Batch]:
        """The input of the first layer, and then the output of each of the first `count`."""
        mels = Batch.of([log_mel(clip, self.weights["mel_filters"]) for clip in clips])
        batch = self._convolution("conv2", self._convolution("conv1", mels, 1), STRIDE)
        x = batch.frames + self.weights["embed_positions.weight"][batch.positions]
        yield batch.with_frames(x)
        for name in (f"layers.{number}" for number in range(count)):
            normed = self._norm(f"{name}.self_attn_layer_norm", x)
            x = x + self._attention(f"{name}.self_attn", batch.with_frames(normed))
            hidden = gelu(self._linear(f"{name}.fc1", self._norm(f"{name}.final_layer_norm", x)))
            x += self._linear(f"{name}.fc2", hidden)
            yield batch.with_frames(x)

    def silence(self, count: int) -> Arrays:
        """Further weights: each layer's keys and values in the padding after a buzz of a second."""
        steps, found = len(self.weights["embed_positions.weight"]), {}
        clip = np.zeros(steps * STEP_SAMPLES, np.float32)
        clip[:RATE] = np.arange(RATE) % 128 / 128 - 0.5
        for number, inputs in enumerate(self.layers([clip], count - 1)):
            kept = inputs.frames[FIRST_SILENT_STEP::SILENCE_STRIDE]
            normed = self._norm(f"layers.{number}.self_attn_layer_norm", kept)
            for name in (f"layers.{number}.self_attn.{x}_proj" for x in "kv"):
                found[f"{name}.silence"] = self._heads(name, normed)
        return found
