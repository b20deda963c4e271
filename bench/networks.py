"""The PyTorch peers: our DFSMN written the usual way, and an LSTM."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from smallvox.data.batch import Array, Arrays
from smallvox.models.fsmn.network import Shape


class Dfsmn(nn.Module):  # type: ignore[misc]
    """Starts from our weights. Inputs are time x utterances x features."""

    def __init__(self, shape: Shape, weights: Arrays) -> None:
        super().__init__()
        self.shape = shape
        self.weights = nn.ParameterDict(
            {name: torch.tensor(array) for name, array in weights.items()}
        )

    def forward(self, x: Any, valid: Any) -> Any:
        shape, w = self.shape, self.weights
        x, mask = x.transpose(0, 1), valid.T[:, :, None]
        reach = shape.back * shape.stride, shape.ahead * shape.stride
        for layer in range(shape.layers + 1):
            h = torch.relu(nn.functional.linear(x, w[f"w{layer}"].T, w[f"b{layer}"])) * mask
            if layer < shape.layers:
                p = h @ w[f"v{layer}"]
                padded = nn.functional.pad(p.transpose(1, 2), reach)
                taps = w[f"taps{layer}"].T[:, None]
                m = nn.functional.conv1d(padded, taps, dilation=shape.stride, groups=len(taps))
                x = p + m.transpose(1, 2) + x if layer else p + m.transpose(1, 2)
        return h.sum(1) / mask.sum(1) @ w["out"] + w["out_bias"]


class Lstm(nn.Module):  # type: ignore[misc]
    """Two layers, in both directions, as the FSMN looks both ways."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, 2, bidirectional=True)
        self.out = nn.Linear(2 * hidden, outputs)

    def forward(self, x: Any, valid: Any) -> Any:
        mask = valid[:, :, None]  # batches are sorted by length, so there is little padding
        return self.out((self.lstm(x * mask)[0] * mask).sum(0) / mask.sum(0))


def fit(
    network: Any, steps: Iterable[tuple[Array, Array, Array, float]], decay: float, smoothing: float
) -> list[float]:
    """AdamW on (inputs, validity, labels, learning rate). Returns each step's loss."""
    optimizer = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.99), weight_decay=decay, fused=True
    )
    losses = []
    for x, valid, labels, rate in steps:
        optimizer.param_groups[0]["lr"] = rate
        logits = network(torch.from_numpy(x), torch.from_numpy(valid).float())
        loss = nn.functional.cross_entropy(
            logits, torch.from_numpy(labels), label_smoothing=smoothing
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses
