#!/usr/bin/env python3
"""Run the experiments of one part of RESULTS.md, or join the parts."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from egs.codebook_tables import codebook_tables
from smallvox import step
from smallvox.config import Settings, build, read_yaml, setting
from smallvox.data.datadir import ORIGIN
from smallvox.evaluation.markdown import table
from smallvox.pipeline import experiment, provenance
from smallvox.pipeline.experiment import by_takes, read_corpus, unseen_speakers
from smallvox.pipeline.fingerprints import Fingerprints, of_files
from smallvox.pipeline.jobs import Runner
from smallvox.pipeline.provenance import Record, StaleError, inputs_now
from smallvox.system.settings import read_config

RECIPE = Path(__file__).resolve().parents[1]
SHARED = RECIPE.parents[1] / "conf"
PLAIN: Settings = {"projection": 0, "skip": False, "hidden": 96}
FORMS: dict[str, Settings] = {
    "No memory": PLAIN | {"memory": "none"},
    "sFSMN, causal": PLAIN | {"memory": "scalar", "back": 6, "ahead": 0},
    "sFSMN": PLAIN | {"memory": "scalar"},
    "vFSMN, causal": PLAIN | {"back": 6, "ahead": 0},
    "vFSMN": PLAIN,
    "cFSMN": {"skip": False},
    "DFSMN": {},
}
FRONT_ENDS = {
    "Overlap 218 (the tables above)": "overlap_218",
    "Overlap 128": "overlap_128",
    "Overlap 218, the paper's endpoint thresholds": "paper_endpoints",
}
REFERENCE = RECIPE / "conf" / "fsmn_reference.yaml"
EFFORT = RECIPE / "conf" / "forms.yaml"


@dataclass(frozen=True)
class Effort:
    epochs: int = setting(8, 1, 1000)
    seeds: int = setting(6, 1, 100)


def gmm(data: Path, runner: Runner) -> list[str]:
    folds = {
        "Official split: takes 0-4": [(read_corpus(data / "train"), read_corpus(data / "test"))],
        "Each speaker left out in turn": unseen_speakers(read_corpus(data / "all")),
    }
    return [
        "## GMM",
        "`conf/gmm.yaml` of the top level. The recordings are trimmed already, so endpoint "
        "detection should do no harm; p is from McNemar's exact test.",
        experiment.endpoint_effect(read_config(SHARED / "gmm.yaml", "word"), folds, runner),
    ]


def codebooks(data: Path, runner: Runner) -> list[str]:
    folds = {title: by_takes(data / name, 15) for title, name in FRONT_ENDS.items()}
    return [
        "## EBCL and LBG",
        "One set of models a speaker: the first 15 takes train, and the last 35 test.",
        codebook_tables(folds, SHARED, runner),
    ]


def fsmn(data: Path, runner: Runner) -> list[str]:
    effort = build(Effort, read_yaml(EFFORT), str(EFFORT))
    folds = unseen_speakers(read_corpus(data / "all"))
    short = {"epochs": effort.epochs, "non-words": 0}
    forms = {name: (SHARED / "fsmn.yaml", changes | short) for name, changes in FORMS.items()}
    forms["Reference setting"] = (REFERENCE, {})
    setups = {
        (name, seed): (read_config(conf, "word", changes | {"seed": seed}), folds)
        for name, (conf, changes) in forms.items()
        for seed in range(effort.seeds)
    }
    found, errors, rows = experiment.measure(setups, runner), {}, []
    for name in forms:
        runs = [found[name, seed] for seed in range(effort.seeds)]
        wrong = np.array([run["wrong"] for run in runs])
        errors[name] = wrong.sum(axis=1)
        rows.append(
            [
                name,
                f"{errors[name].mean():.0f} / {wrong.shape[1]}",
                f"{errors[name].min()} to {errors[name].max()}",
                experiment.percent_right(wrong),
                f"{runs[0]['parameters'][0]:,}",
                f"{np.median([run['train'] for run in runs]):.1f} s",
            ]
        )
    pairs = [
        ("sFSMN", "No memory"),
        ("vFSMN", "sFSMN"),
        ("vFSMN", "vFSMN, causal"),
        ("cFSMN", "vFSMN"),
        ("DFSMN", "cFSMN"),
    ]
    return [
        "## FSMN",
        f"Each speaker left out in turn; {effort.epochs} epochs; the mean of {effort.seeds} seeds. "
        "Times are of one fold on one core. The causal forms have as many taps as the others, all "
        "in the past.",
        table(["Form", "Errors", "By seed", "Accuracy", "Parameters", "Training"], rows),
        "Seeds differ by as much as most forms do, so p is from the sign test over seeds: a "
        "verdict needs them all to agree. It says nothing of other speakers than these.",
        experiment.claims_table(
            [(f"{a} errs less than {b}", errors[a], errors[b]) for a, b in pairs]
        ),
    ]


@dataclass(frozen=True)
class Part:
    """A section of RESULTS.md, with the conf files and data directories that it comes from."""

    stage: int
    run: Callable[[Path, Runner], list[str]]
    confs: list[Path]
    data: list[str]

    def settings(self) -> Settings:
        return {conf.name: read_yaml(conf) for conf in self.confs}


PARTS = {
    "gmm": Part(3, gmm, [SHARED / "gmm.yaml"], ["all", "train", "test"]),
    "codebooks": Part(
        4, codebooks, [SHARED / "ebcl.yaml", SHARED / "lbg.yaml"], [*FRONT_ENDS.values()]
    ),
    "fsmn": Part(5, fsmn, [SHARED / "fsmn.yaml", REFERENCE, EFFORT], ["all"]),
}


def check_split(data: Path, seen: Fingerprints) -> None:
    """Stage 2 cuts data/train and data/test from data/all."""
    try:
        if record := provenance.read(data / "train" / ORIGIN):
            provenance.check(record, seen)
    except StaleError as error:
        raise StaleError(error.reason, 2) from None


def write_part(name: str, work: Path, runner: Runner, seen: Fingerprints) -> None:
    part, page, inputs = PARTS[name], work / "exp" / f"{name}.md", []
    for directory in part.data:
        inputs += inputs_now(work / "data" / directory, "speakers", "text", "features", seen=seen)
    settings = part.settings()
    experiment.publish(page, *part.run(work / "data", runner))
    files = of_files(page.parent, page.name)
    Record(page.with_suffix(".yaml"), part.stage, settings, inputs, files).write()


def read_part(name: str, work: Path, seen: Fingerprints) -> str:
    part, page = PARTS[name], work / "exp" / f"{name}.md"
    if not (record := provenance.read(page.with_suffix(".yaml"))):
        raise StaleError(f"{page}: is missing, or has no record of what made it", part.stage)
    for conf, settings in part.settings().items():
        if record.settings.get(conf) != settings:
            raise StaleError(f"{page}: is stale, since conf/{conf} changed", part.stage)
    provenance.check(record, seen)
    return page.read_text("utf-8")


def main() -> None:
    parser = step.Parser(__doc__)
    parser.nj()
    parser.add_argument("part", choices=[*PARTS, "results"])
    parser.path("work", "the work directory")
    args, seen = parser.parse_args(), Fingerprints()
    if args.part in ("gmm", "results"):
        check_split(args.work / "data", seen)
    if args.part in PARTS:
        write_part(args.part, args.work, Runner.from_options(args), seen)
    else:
        sections = [read_part(name, args.work, seen) for name in PARTS]
        heading = "# Free Spoken Digit Dataset", experiment.made_by("./run.sh --corpus DIR")
        experiment.publish(args.work / "RESULTS.md", *heading, *sections)


if __name__ == "__main__":
    step.run(main)
