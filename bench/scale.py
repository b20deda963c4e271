#!/usr/bin/env python3
"""Time every step and tool on small, large and oddly shaped inputs."""

import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from inputs import ROOT, add_corpus_options, make_data, read_takes, speech, timed

from smallvox import step
from smallvox.data.audio import FULL_SCALE, load
from smallvox.data.batch import Array
from smallvox.data.folder import Take
from smallvox.data.tables import read_table, write_table
from smallvox.evaluation.markdown import table
from smallvox.pipeline.experiment import made_by, publish

STREAMING = ("validate", "features", "endpoints", "decode gmm")
TASK_TAKES = (100, 1000)
RECIPES = {  # by their work directories
    "strings": "--task connected --models hmm",
    "keywords": "--task keyword --models best",
    "voices": "--task speaker --models gmm",
    "portable": "--models portable",
    "sweep": "--models gmm --folds 3 --sweep components=4,16",
}


def cell(*command: object) -> str:
    first = ROOT / str(command[0])
    seconds, memory, _ = timed(*([first] if first.exists() else command[:1]), *command[1:])
    step.log.info("%6.1f s %6.0f MB  %s", seconds, memory, " ".join(map(str, command))[:150])
    return f"{seconds:.1f} s, {memory:.0f} MB"


def front(data: Path) -> list[str]:
    steps = ("utils/validate_data_dir.py", "steps/make_mfcc.py", "steps/compute_vad.py")
    return [cell(script, data) for script in steps]


def shapes(work: Path, audio: dict[int, Array], hours: int) -> Iterator[tuple[str, Path]]:
    for size in (hours // 100, hours // 10, hours):
        yield (
            f"{size} h of 12 s sentences",
            make_data(work / "d", audio[16000], 16000, 12, 300 * size or 1),
        )
    stereo = np.column_stack([audio[44100], audio[44100] // 2])
    yield "1 h at 44.1 kHz in stereo", make_data(work / "d", stereo, 44100, 12, 300)
    yield "1 h of FLAC", make_data(work / "d", audio[16000], 16000, 12, 300, "flac")
    yield "One recording of 3 h", make_data(work / "d", audio[16000], 16000, 3 * 3600, 1)
    data = make_data(work / "d", audio[16000], 16000, 3 * 3600, 1)
    (recording,) = read_table(data / "wav.scp")
    write_table(
        data / "segments", {f"{n:05d}": f"{recording} {n} {n + 1}" for n in range(3 * 3600)}
    )
    for name in ("text", "utt2spk"):
        (data / name).unlink()
    yield "The same as 10,800 segments", data


def tools(work: Path, audio: Array, count: int) -> dict[str, str]:
    data = make_data(work / "d", audio, 16000, 0.5, count, speakers=5, all_distinct=True)
    folder, model, out = work / "folder", work / "exp/gmm", work / "exp/gmm/decode_test"
    for number, path in enumerate(read_table(data / "wav.scp").values()):
        (folder / str(number % 2)).mkdir(parents=True, exist_ok=True)
        (folder / str(number % 2) / f"{number}.wav").hardlink_to(path)
    found = {"prepare_data.py": cell("local/prepare_data.py", "--corpus", folder, work / "data")}
    found |= zip(
        ("validate_data_dir.py", "make_mfcc.py", "compute_vad.py"), front(data), strict=True
    )
    commands: list[list[object]] = [
        ["steps/compute_cmvn_stats.py", data],
        ["steps/train.py", "--config", ROOT / "conf/gmm.yaml", data, model],
        ["steps/decode.py", model, data, out],
        ["steps/score.py", data, out],
        ["steps/report.py", work / "exp"],
        ["utils/split_data_dir.py", "--fraction", 0.5, data, work / "halves"],
        ["utils/combine_data_dirs.py", work / "both", work / "halves/train", work / "halves/test"],
        ["utils/fix_data_dir.py", data],
    ]
    found |= {Path(str(command[0])).name: cell(*command) for command in commands}
    found["smallvox recognize"] = cell("smallvox", "recognize", model, folder)
    found["run.sh --models gmm"] = cell(
        "run.sh", "--corpus", folder, "--models", "gmm", "--work-dir", work / "run"
    )
    shutil.rmtree(work)
    return found


def tasks(work: Path, takes: list[Take]) -> dict[str, str]:
    """Each task from its takes to its answers, which are for those takes in one recording."""
    folder, recording = work / "folder", work / "all.wav"
    for number, take in enumerate(takes):
        (folder / take.word).mkdir(parents=True, exist_ok=True)
        (folder / take.word / f"{number}{Path(take.source.path).suffix}").symlink_to(
            take.source.path
        )
    rng, sounds = np.random.default_rng(0), [load(take.source, 8000) for take in takes]
    joined = np.concatenate([np.pad(sound, (0, 6400)) for sound in sounds])
    soundfile.write(recording, (joined + rng.normal(0, 3, len(joined))) / FULL_SCALE, 8000)
    found, word = {}, folder / takes[0].word
    for name, options in RECIPES.items():
        place = "--corpus", folder, "--work-dir", work / name
        found[f"run.sh {options}"] = cell("run.sh", *place, *options.split())
    strings, spotter = work / "strings/exp/hmm", work / "keywords/exp/best"
    voices = work / "voices/exp/gmm"
    spot = "import sys, smallvox; list(smallvox.Recognizer.load(sys.argv[1]).spot(sys.argv[2]))"
    commands: dict[str, list[object]] = {
        "align.py": ["steps/align.py", strings, work / "strings/data/train", work / "aligned"],
        "smallvox recognize --split, connected": [
            "smallvox",
            "recognize",
            "--split",
            strings,
            recording,
        ],
        "smallvox spot": ["smallvox", "spot", spotter, recording],
        "Recognizer.spot": [sys.executable, "-c", spot, spotter, recording],
        "smallvox enroll, a tenth of them": [
            "smallvox",
            "enroll",
            voices,
            "new",
            word,
            "--out",
            work / "new",
        ],
        "smallvox export": [
            "smallvox",
            "export",
            work / "portable/exp/portable",
            work / "model.onnx",
        ],
    }
    found |= {name: cell(*command) for name, command in commands.items()}
    shutil.rmtree(work)
    return found


def side_by_side(title: str, columns: dict[int, dict[str, str]]) -> str:
    rows = ([name, *(cells[name] for cells in columns.values())] for name in columns[min(columns)])
    return table([title, *(f"{count:,}" for count in columns)], rows)


def extremes(work: Path, audio: Array) -> list[list[str]]:
    many = make_data(work / "many", audio, 16000, 0.5, 200_000, speakers=1000, all_distinct=True)
    long = make_data(work / "long", audio, 16000, 10, 200, speakers=2)
    front(long)
    _, features, endpoints = front(many)
    (work / "ebcl.yaml").write_text("family: ebcl\nfeatures: {endpoints: false}\n")
    (work / "one.yaml").write_text("family: gmm\ncomponents: 1\nheld-out: 0\n")
    train = "steps/train.py", "--task", "speaker", "--config"
    model, out = work / "exp/gmm", work / "exp/gmm/decode_test"
    return [
        ["EBCL on 100,000 frames a label", cell(*train, work / "ebcl.yaml", long, work / "ebcl")],
        ["200,000 utterances of half a second: features", features],
        ["Their endpoints", endpoints],
        ["Decode them with 10 words", cell("steps/decode.py", work / "gmm", many, many / "out")],
        ["Train gmm on their 1,000 speakers", cell(*train, ROOT / "conf/gmm.yaml", many, model)],
        [
            "Take 10,000 of them",
            cell("utils/subset_data_dir.py", "--fraction", 0.05, many, work / "some"),
        ],
        [
            "Decode those with the 1,000 speakers",
            cell("steps/decode.py", model, work / "some", out),
        ],
        ["Score", cell("steps/score.py", work / "some", out)],
        ["Report", cell("steps/report.py", work / "exp")],
        [
            "Train one Gaussian a speaker on the 10,000",
            cell(*train, work / "one.yaml", work / "some", work / "one"),
        ],
        ["Decode all 200,000 with that", cell("steps/decode.py", work / "one", many, many / "out")],
    ]


def main() -> None:
    parser = step.Parser(__doc__)
    add_corpus_options(parser)
    parser.add_argument("--hours", type=step.positive, default=100, help="at most (default: 100)")
    parser.add_argument(
        "--files", type=step.positive, default=100_000, help="at most (default: 100000)"
    )
    parser.path(
        "--out",
        "the page to write (default: bench/exp/scale.md)",
        default=ROOT / "bench/exp/scale.md",
    )
    args = parser.parse_args()
    takes = read_takes(args)
    audio = {rate: speech(takes, rate) for rate in (16000, 44100)}
    random.Random(0).shuffle(takes)
    with tempfile.TemporaryDirectory() as scratch:
        work, rows = Path(scratch), []
        by_takes = {count: tasks(work / "tasks", takes[:count]) for count in TASK_TAKES}
        front(small := make_data(work / "small", audio[16000], 16000, 1, 300))
        cell("steps/train.py", "--config", ROOT / "conf/gmm.yaml", small, work / "gmm")
        for name, data in shapes(work, audio, args.hours):
            rows.append(
                [name, *front(data), cell("steps/decode.py", work / "gmm", data, data / "out")]
            )
            shutil.rmtree(data)
        counts = 10, args.files // 10, args.files
        by_count = {count: tools(work / "tools", audio[16000], count) for count in counts}
        largest = extremes(work, audio[16000])
    publish(
        args.out,
        "# Scale",
        made_by(
            "bench/run.sh scale"
            + " --corpus DIR --pattern PATTERN" * bool(args.corpus)
            + " --out PAGE"
        ),
        "Each cell is one run of a whole process with a job on each core: its time, and the peak "
        "memory of its largest job. Audio is at 16 kHz unless said; the settings are `conf/`. "
        "Stored features take 7.7 MB for 1,000 files of half a second.",
        table(["Input", *STREAMING], rows),
        side_by_side("Files of half a second", by_count),
        "Below, the takes are the corpus's own, and a command that listens gets them all in one "
        "recording, with pauses between.",
        side_by_side("Takes, at most", by_takes),
        table(["Work", "Cost"], largest),
    )


if __name__ == "__main__":
    step.run(main)
