#!/usr/bin/env python3
"""Set the encoder beside transformers', and time `pretrained`. Writes docs/encoder.md."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from inputs import timed, times_of
from tasks import CONF

from egs import corpora
from smallvox import step
from smallvox.data.audio import FULL_SCALE, load
from smallvox.data.batch import Array
from smallvox.evaluation.markdown import table
from smallvox.features.encoder import PEAK, EncoderConfig
from smallvox.features.pretrained import REVISIONS, load_encoder
from smallvox.features.whisper import RATE, Whisper, log_mel, standardised
from smallvox.pipeline.experiment import made_by, publish
from smallvox.pipeline.jobs import one_blas_thread

CLIPS = 48


def their_log_mel(clip: Array, padded: bool = False) -> Array:
    extractor = transformers.WhisperFeatureExtractor()
    padding = "max_length" if padded else "longest"
    return np.asarray(extractor(clip, sampling_rate=RATE, padding=padding).input_features[0].T)


def reference(model: Any, frames: Array) -> list[Array]:
    """Each layer's output in transformers. Its own forward pass takes 30 s only."""
    mel = torch.tensor(frames.T[None], dtype=torch.float32)
    gelu, outputs = torch.nn.functional.gelu, []
    with torch.inference_mode():
        x = gelu(model.conv2(gelu(model.conv1(mel)))).permute(0, 2, 1)
        x = x + model.embed_positions.weight[: x.shape[1]]
        for layer in model.layers:
            x = layer(x, None)
            outputs.append(x[0].numpy())
    return outputs


def comparison(name: str, speech: Array) -> list[str]:
    encoder = load_encoder(EncoderConfig(name))
    model = transformers.WhisperModel.from_pretrained(name, revision=REVISIONS[name]).encoder.eval()
    plain = Whisper({key: a for key, a in encoder.weights.items() if not key.endswith(".silence")})
    gaps = []
    for clip in (speech[: 30 * RATE], speech[:RATE]):
        mel = log_mel(clip, encoder.weights["mel_filters"])
        _, *ours = plain.layers([clip], len(model.layers))
        pairs = zip(ours, reference(model, mel), strict=True)
        gaps.append(np.abs(mel - their_log_mel(clip)).max())
        gaps.append(max(np.abs(standardised(a.frames) - standardised(b)).max() for a, b in pairs))

    clips = [
        clip * PEAK / np.abs(clip).max() for clip in speech[: CLIPS * RATE].reshape(CLIPS, RATE)
    ]
    wanted, unpadded = (
        np.vstack(
            [
                standardised(reference(model, their_log_mel(clip, padded))[-1][:50])
                for clip in clips[:6]
            ]
        )
        for padded in (True, False)
    )
    used = encoder(clips[:6], RATE).frames[:, -wanted.shape[1] :].astype(np.float32)
    likeness = [
        np.corrcoef((x - x.mean(0)).ravel(), (wanted - wanted.mean(0)).ravel())[0, 1]
        for x in (used, unpadded)
    ]
    ours_seconds = min(times_of(lambda: encoder(clips, RATE), 3))
    their_seconds = min(times_of(lambda: [reference(model, their_log_mel(c)) for c in clips], 3))
    speeds = (f"{CLIPS / seconds:.0f}x" for seconds in (ours_seconds, their_seconds))
    return [name, *(f"{gap:.1e}" for gap in gaps), *(f"{r:.2f}" for r in likeness), *speeds]


def command_times(root: Path) -> Iterator[list[str]]:
    takes = [
        t for t in corpora.ARABIC_DIGITS.read(root / "arabic_digits") if t.speaker in ("1", "2")
    ]
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for take in takes:
            folder = work / "words" / ("train" if take.speaker == "1" else "test") / take.word
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(take.source.path, folder)
        model, new = work / "exp" / "pretrained", work / "words" / "test" / "nine"
        options = "--corpus", work / "words", "--work-dir", work, "--models", "pretrained"
        commands = {
            "run.sh, all stages: 100 takes of 1 s for training, and 100 for the test": (
                CONF.parent / "run.sh",
                *options,
            ),
            "smallvox recognize, one file, from cold": (
                "smallvox",
                "recognize",
                model,
                takes[0].source.path,
            ),
            "smallvox enroll, 10 takes": (
                "smallvox",
                "enroll",
                model,
                "new",
                new,
                "--out",
                work / "new",
            ),
        }
        for name, command in commands.items():
            yield [name, f"{timed(*command)[0]:.1f} s"]


def main() -> None:
    parser = step.Parser(__doc__)
    parser.path("--out", "the page to write", default=CONF.parent / "docs/encoder.md")
    parser.path("corpora", "a folder that holds mini_librispeech and arabic_digits")
    args = parser.parse_args()
    one_blas_thread()
    torch.set_num_threads(1)
    takes = corpora.MINI_LIBRISPEECH.read(args.corpora / "mini_librispeech")[::16]
    speech = np.concatenate([load(take.source, RATE) for take in takes]) / np.float32(FULL_SCALE)
    header = [
        "Encoder",
        "Log-mel, 30 s",
        "Layers, 30 s",
        "Log-mel, 1 s",
        "Layers, 1 s",
        "Likeness, ours",
        "Unpadded",
        "Speed, ours",
        "PyTorch",
    ]
    publish(
        args.out,
        "# The encoder",
        made_by("bench/run.sh encoder CORPORA"),
        f"Against transformers {transformers.__version__}, on LibriSpeech. First come the largest "
        "differences in the log-mel frames, and in any layer's standardised output for the same "
        "log-mel frames. Likeness is the correlation of a second's last layer with that of the "
        "same second padded to 30 s, as Whisper was trained. Speed is in times real time, for "
        "clips of a second on one core; PyTorch takes them unpadded, one at a time.",
        table(header, [comparison(name, speech) for name in REVISIONS]),
        "## `pretrained`",
        "With the encoder downloaded, and librosa compiled by an earlier run.",
        table(["Command", "Time"], list(command_times(args.corpora))),
    )


if __name__ == "__main__":
    step.run(main)
