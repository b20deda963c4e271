#!/usr/bin/env python3
"""Time smallvox and its peers side by side, on one core and on two."""

import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import calls
import kaldiio
import numpy as np
from inputs import (
    ROOT,
    add_corpus_options,
    make_data,
    on_cores,
    read_takes,
    speech,
    timed,
    times_of,
)

from smallvox import step
from smallvox.data.arrays import pack
from smallvox.data.audio import load
from smallvox.data.batch import Batch
from smallvox.data.folder import Take, read_folder
from smallvox.evaluation.markdown import table
from smallvox.features.frontend import FrontEnd, whole
from smallvox.features.mfcc import MfccConfig
from smallvox.features.sources import Cepstra
from smallvox.features.transform import TransformConfig, transform
from smallvox.pipeline.experiment import made_by, publish
from smallvox.pipeline.jobs import cpu_count, one_blas_thread

OURS = "smallvox"
METHOD = """## Method

- The command installs the peers into `bench/.peers`, Kaldi from conda-forge. It needs Linux, GNU
  time and, for Kaldi, micromamba or conda. Without `--corpus` it uses the demo.
- MFCC rows time whole processes from WAV files to an archive, with Kaldi's default options and no
  dither; librosa is run on the shortest too. The others time library calls, on 39 features a frame.
- GMMs train on 2,072 words for 20 iterations and score 2,486; HMMs have 10 states of one Gaussian.
  The codebook has 20,000 points of 72 dimensions, and each side has its default settings. The DFSMN
  has 76,000 parameters; both sides start from the same weights and take the same AdamW steps.
- On two cores, both sides divide files, labels or utterances between two processes. Training one
  codebook or network doesn't divide, so there both get two threads. To score a codebook, the peers
  use their threads, and we divide the points, as stage 4 does.
- Quality, for which lower is better, is marked if ours is worse than the peer's by more than a
  small margin: 1% of the distortion, 0.5% of the log-likelihood, one point of the error rate.
- The last column is the matrix products that the work needs, over our time and the ceiling.
"""
Measured = tuple[float, float, float]  # seconds, MB and quality


@dataclass(frozen=True)
class Row:
    name: str
    sides: dict[str, Callable[[int], Measured]]
    quality: str
    slack: float  # by which our quality may fall short of a peer's: a share of it, or of 1
    flops: float = 0  # of the matrix products that the work can't do without


def mfcc_side(side: str, data: Path, rate: int, cores: int) -> Measured:
    (data / "mfcc.conf").write_text(f"--sample-frequency={rate}\n--dither=0\n")
    for old in [*data.glob("**/*.ark"), *data.glob("feats.*")]:
        old.unlink()
    lines = (data / "wav.scp").read_text().splitlines(keepends=True)
    for core in range(cores):
        (data / f"{core}.scp").write_text("".join(lines[core::cores]))
    python, root = shlex.quote(sys.executable), shlex.quote(str(ROOT))
    command = {
        OURS: f"{python} {root}/steps/make_mfcc.py --config mfcc.conf --nj {cores} .",
        "Kaldi": "compute-mfcc-feats --config=mfcc.conf scp:N.scp ark,scp:N.ark,N.out 2>N.log",
        "librosa": f"{python} {root}/bench/librosa_mfcc.py N.scp N.ark",
    }[side]
    if side != OURS:
        command = (
            "".join(command.replace("N.", f"{core}.") + " & " for core in range(cores)) + "wait"
        )
    options = on_cores(cores)
    options["env"] |= on_cores(1)["env"]
    seconds, memory, _ = timed("bash", "-c", command, cwd=data, **options)
    first = (
        kaldiio.load_scp(str(data / "feats.scp")).items()
        if side == OURS
        else kaldiio.load_ark(str(data / "0.ark"))
    )
    return seconds, memory, float(np.abs(next(islice(first, 1))[1]).mean())


def call_side(row: str, side: str, words: Path, cores: int) -> Measured:
    _, memory, said = timed(
        sys.executable, calls.__file__, row, side, words, cores, **on_cores(cores)
    )
    seconds, quality = map(float, said.split()[-2:])
    return seconds, memory, quality


def mfcc_rows(takes: list[Take], work: Path, hours: float) -> Iterator[Row]:
    for name, rate, seconds, length, peers in (
        ("16 kHz sentences", 16000, 12, hours, ["Kaldi"]),
        ("8 kHz half seconds", 8000, 0.5, hours, ["Kaldi"]),
        ("8 kHz half seconds", 8000, 0.5, hours / 5, ["Kaldi", "librosa"]),
    ):
        count = int(length * 3600 / seconds)
        data = make_data(work / f"{rate}.{count}", speech(takes, rate), rate, seconds, count)
        sides = {side: partial(mfcc_side, side, data, rate) for side in (OURS, *peers)}
        yield Row(f"MFCC, {name}, {length:g} h", dict(sides), "mean size", 1e-4)


def save_words(takes: list[Take], path: Path) -> tuple[Batch, int]:
    """Their features in a random order, and how many labels they have."""
    source = Cepstra(MfccConfig(sample_frequency=8000))
    takes = [takes[index] for index in np.random.default_rng(0).permutation(len(takes))]
    words = whole(FrontEnd(source).groups([load(take.source, 8000)] for take in takes))
    words = transform(words, TransformConfig(), source)
    names, labels = np.unique([take.word for take in takes], return_inverse=True)
    path.write_bytes(pack({"frames": words.frames, "offsets": words.offsets, "labels": labels}))
    return words, len(names)


def rows(takes: list[Take], work: Path, hours: float) -> Iterator[Row]:
    yield from mfcc_rows(takes, work, hours)
    words, label_count = save_words(takes, work / "words.npz")
    save_words(read_folder(ROOT / "local/demo", None, "word"), work / "demo.npz")
    train, test = (words.lengths.mean() * count for count in (calls.TRAIN_WORDS, calls.TEST_WORDS))
    search = 2 * calls.POINTS * 72 * calls.CODEWORDS
    network = 6 * 76_000 * 32 * words.lengths.mean() * calls.STEPS

    def peers(
        row: str, *others: str, words: str = "words.npz"
    ) -> dict[str, Callable[[int], Measured]]:
        return {side: partial(call_side, row, side, work / words) for side in (OURS, *others)}

    for size, kind, terms in ((64, "diagonal", 79), (5, "full", 39 * 40)):
        product, shape = 2 * size * terms, f"{label_count} GMMs, {size} {kind}"
        yield Row(
            f"Train {shape}",
            peers(f"gmm_train:{size}:{kind}", "scikit-learn"),
            "-log p",
            0.005,
            40 * product * train,
        )
        yield Row(
            f"Score {shape}",
            peers(f"gmm_score:{size}:{kind}", "scikit-learn"),
            "-log p",
            1e-4,
            label_count * product * test,
        )
    for peer in ("scikit-learn", "faiss"):  # they reach different distortions, so each has a row
        yield Row("Train a codebook of 512", peers("codebook_train", peer), "distortion", 0.01)
    on_demo = peers("codebook_train", "scikit-learn", words="demo.npz")
    yield Row("Train a codebook of 512, synthetic speech", on_demo, "distortion", 0.01)
    yield Row(
        f"Score a codebook of 512, {calls.SCORINGS} times",
        peers("codebook_score", "scikit-learn", "faiss"),
        "distortion",
        1e-3,
        calls.SCORINGS * search,
    )
    yield Row("Train a DFSMN, 130 batches", peers("fsmn_train", "PyTorch"), "loss", 0.02, network)
    yield Row("Train HMMs", peers("hmm_train", "hmmlearn"), "error rate", 0.01)
    yield Row("Decode HMMs", peers("hmm_score", "hmmlearn"), "error rate", 0.01)


def compare(row: Row, cores: int, repeats: int, ceiling: float) -> list[object]:
    """Sides take turns. A peer that takes twice as long as another is run only once."""
    found = {side: [run(cores)] for side, run in row.sides.items()}
    least = min(results[0][0] for side, results in found.items() if side != OURS)
    for side in [side for side in found if side == OURS or found[side][0][0] < 2 * least] * (
        repeats - 1
    ):
        found[side].append(row.sides[side](cores))
    medians = {side: np.median(results, axis=0) for side, results in found.items()}
    ours = medians.pop(OURS)
    peer = min(medians, key=lambda side: medians[side][0])
    ratio = np.median([b[0] / a[0] for a, b in zip(found[OURS], found[peer], strict=False)])
    theirs = medians[peer]
    equal = ours[2] - theirs[2] <= row.slack * max(1, abs(theirs[2]))
    cells: list[object] = [
        *(row.name, peer, cores, f"{ours[0]:.2f}", f"{theirs[0]:.2f}", f"{ratio:.1f}"),
        f"{ours[2]:.4g} / {theirs[2]:.4g} {row.quality}" + " (WORSE)" * (not equal),
        f"{ours[1]:.0f} / {theirs[1]:.0f}",
        f"{row.flops / ours[0] / ceiling / cores:.0%}" if row.flops else "",
    ]
    step.log.info("%s", "  ".join(map(str, cells)))
    return cells


def main() -> None:
    parser = step.Parser(__doc__)
    add_corpus_options(parser)
    parser.add_argument("--hours", type=float, default=10, help="of audio for MFCCs (default: 10)")
    parser.add_argument(
        "--repeats", type=step.positive, default=3, help="of each side (default: 3)"
    )
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="just the rows with this in their name"
    )
    parser.path(
        "--out",
        "the page to write (default: bench/exp/speed.md)",
        default=ROOT / "bench/exp/speed.md",
    )
    args = parser.parse_args()
    one_blas_thread()
    square, counts = np.ones((1500, 1500), np.float32), range(1, min(2, cpu_count()) + 1)
    ceiling = 2 * 1500**3 / min(times_of(lambda: square @ square, 10))
    with tempfile.TemporaryDirectory() as scratch:
        chosen = (
            row
            for row in rows(read_takes(args), Path(scratch), args.hours)
            if args.only in row.name
        )
        compared = [
            compare(row, cores, args.repeats, ceiling) for row in chosen for cores in counts
        ]
    header = [
        "Work",
        "Fastest peer",
        "Cores",
        "Ours, s",
        "Peer, s",
        "Ratio",
        "Quality, ours / peer's",
        "Peak MB, ours / peer's",
        "Of the ceiling",
    ]
    publish(
        args.out,
        "# Speed",
        made_by(
            "bench/run.sh speed"
            + " --corpus DIR --pattern PATTERN" * bool(args.corpus)
            + " --out PAGE"
        ),
        f"The audio is from {args.corpus.name if args.corpus else 'the synthetic demo'}. "
        f"Each figure is the median of {args.repeats} alternating runs. The ceiling is "
        f"{ceiling / 1e9:.0f} GFLOP/s a core, for a large product in single precision.",
        table(header, compared, left=2),
        METHOD,
    )


if __name__ == "__main__":
    step.run(main)
