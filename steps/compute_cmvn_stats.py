#!/usr/bin/env python3
"""Stage 2, for a model with `cmvn: speaker`: write each speaker's statistics to cmvn.scp."""

from smallvox import step
from smallvox.data.datadir import DataDir
from smallvox.pipeline.cmvn import make_cmvn


def main() -> None:
    parser = step.Parser(__doc__)
    parser.path("data", "data directories, after stage 1", nargs="+")
    for data in map(DataDir, parser.parse_args().data):
        with step.writing(data.path, "compute_cmvn_stats"):
            make_cmvn(data)


if __name__ == "__main__":
    step.run(main)
