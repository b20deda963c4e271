#!/usr/bin/env python3
"""Stage 3: train the model that a conf file describes."""

from smallvox import step
from smallvox.data.datadir import DataDir
from smallvox.pipeline.jobs import Runner
from smallvox.pipeline.train import train
from smallvox.system.settings import read_config


def main() -> None:
    parser = step.Parser(__doc__)
    parser.path("--config", "the model's settings, such as conf/gmm.yaml", required=True)
    parser.task()
    parser.grammar()
    parser.path(
        "--background",
        "sound that holds none of the labels: a folder, or a data directory",
        metavar="DIR",
    )
    parser.jobs()
    parser.pipes()
    parser.path("data", "a data directory, after stage 2")
    parser.path("exp", "the model directory to write")
    args = parser.parse_args()
    config, data = read_config(args.config, args.task), DataDir(args.data)
    with step.writing(args.exp, "train"):
        train(
            data,
            config,
            args.task,
            args.exp,
            Runner.from_options(args),
            args.grammar,
            args.allow_pipes,
            step.bank(),
            args.background,
        )


if __name__ == "__main__":
    step.run(main)
