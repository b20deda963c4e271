#!/usr/bin/env python3
"""Stage 2: find the speech in each utterance by volume and zero crossings, and write vad.scp."""

from smallvox import step
from smallvox.data.datadir import DataDir
from smallvox.pipeline.extract import make_endpoints
from smallvox.pipeline.jobs import Runner


def main() -> None:
    parser = step.Parser(__doc__)
    parser.path("--config", "the settings (default: conf/vad.yaml)", default=step.conf("vad"))
    parser.jobs()
    parser.pipes()
    parser.path("data", "data directories, after stage 1", nargs="+")
    args = parser.parse_args()
    for data in map(DataDir, args.data):
        with step.writing(data.path, "compute_vad"):
            make_endpoints(data, args.config, Runner.from_options(args), args.allow_pipes)


if __name__ == "__main__":
    step.run(main)
