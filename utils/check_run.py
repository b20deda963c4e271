#!/usr/bin/env python3
"""Before a run: check its conf files, and that the stages it skips have current outputs."""

from argparse import Namespace
from pathlib import Path

from smallvox import step
from smallvox.errors import SmallvoxError, suggest
from smallvox.pipeline import stale
from smallvox.pipeline.changes import add_change_options, setups
from smallvox.pipeline.conf import read_mfcc_config, read_vad_config
from smallvox.pipeline.fingerprints import Fingerprints
from smallvox.pipeline.origin import Origin, add_source_options, chosen_origin, read_origin
from smallvox.pipeline.results import load_result
from smallvox.search.jsgf import read_grammar
from smallvox.system.settings import read_config


def check_confs(conf: Path, models: list[str], task: str) -> None:
    read_mfcc_config(conf / "mfcc.yaml")
    read_vad_config(conf / "vad.yaml")
    known = sorted({path.stem for path in conf.glob("*.yaml")} - {"mfcc", "vad", "slurm"})
    for name in models:
        if name not in known:
            raise SmallvoxError(f"there is no model {conf / name}.yaml; {suggest(name, known)}")
        read_config(conf / f"{name}.yaml", task)


def check_skipped(args: Namespace, origin: Origin | None) -> None:
    seen, exp = Fingerprints(), args.work / "exp"
    train, test = (seen.data(args.work / "data" / name) for name in ("train", "test"))
    stale.check_data(train, test, origin)
    for data in (train, test):
        if args.stage > 1:
            stale.check_features(data, args.conf / "mfcc.yaml")
        if args.stage > 2:
            stale.check_endpoints(data, args.conf / "vad.yaml")
    for name in () if args.sweep or args.folds else args.models:  # a sweep checks its own
        if 3 < args.stage < 7:
            stale.check_model(exp / name, args.conf / f"{name}.yaml", seen)
        if args.stage == 6:  # the report would only pass over a model that was asked for
            load_result(exp / name / "decode_test", None, seen).require_scored()


def main() -> None:
    parser = step.Parser(__doc__, prog="run.sh")
    add_source_options(parser)
    parser.add_argument("--stage", type=int, default=0, help="the run's first stage")
    parser.add_argument("--deploy", metavar="MODEL", help="the model to train on all the data")
    add_change_options(parser)
    parser.add_argument("--folds", type=step.folds, help="test on each of N parts in turn")
    parser.grammar()
    parser.path("conf", "the directory of conf files")
    parser.path("work", "the work directory")
    parser.add_argument("models", nargs="+", metavar="MODEL", help="the models to train")
    args = parser.parse_args()

    data, exp = args.work / "data", args.work / "exp"
    remembered = read_origin(data / "train")
    origin = chosen_origin(args, remembered)
    if origin:
        pooled = [data / "all"] if args.deploy else []
        origin.check_only_read(data / "train", data / "test", exp, *pooled)
    models = [*args.models, *filter(None, [args.deploy])]
    check_confs(args.conf, models, task := origin.task if origin else args.task or "word")
    if args.set or args.sweep:
        setups(args.conf, models, task, args.set, args.sweep)
    if args.grammar:
        read_grammar(args.grammar)  # its words are checked in stage 3, when they are known
    if args.stage > 0:
        check_skipped(args, origin)
        trains = args.stage <= 3 or args.deploy
        if trains and remembered and remembered.corpus and args.task not in (None, remembered.task):
            raise SmallvoxError(
                f"the corpus was split for --task {remembered.task}; give that, or rerun from "
                "stage 0"
            )
    signs_of_ours = exp / "report.html", exp / "log" / "report.log"
    if (exp / "RESULTS.md").exists() and not any(path.exists() for path in signs_of_ours):
        raise SmallvoxError(
            f"{exp / 'RESULTS.md'}: smallvox didn't make it, so it is left alone; choose another "
            "--work-dir, or move it"
        )
    if remembered and not (args.corpus or args.train_dir):
        step.log.info("Using this work directory's source again: %s", origin)


if __name__ == "__main__":
    step.run(main)
