#!/usr/bin/env python3
"""Stages 3 to 6 at once: train and test every combination of settings, in folds if asked."""

from smallvox import step
from smallvox.pipeline.changes import add_change_options, setups
from smallvox.pipeline.jobs import Runner
from smallvox.pipeline.sweep import Sweep, run_sweep


def main() -> None:
    parser = step.Parser(__doc__)
    parser.add_argument("--task", choices=("word", "speaker", "connected"), default="word")
    add_change_options(parser)
    parser.add_argument(
        "--folds", type=step.folds, default=0, help="test on each of N parts in turn"
    )
    parser.grammar()
    parser.path("--background", "sound that holds none of the labels", metavar="DIR")
    parser.jobs()
    parser.pipes()
    parser.path("conf", "the directory of conf files")
    parser.path("data", "holds the data directories train and test, after stage 2")
    parser.path("exp", "where the results go")
    parser.add_argument("models", nargs="+", metavar="MODEL", help="the conf files to start from")
    args = parser.parse_args()
    found = setups(args.conf, args.models, args.task, args.set, args.sweep)
    sweep = Sweep(
        args.data,
        args.exp,
        args.task,
        args.folds,
        step.bank(),
        args.background,
        args.grammar,
        args.allow_pipes,
    )
    with step.writing(args.exp, "report"):
        run_sweep(found, sweep, args.set, Runner.from_options(args))


if __name__ == "__main__":
    step.run(main)
