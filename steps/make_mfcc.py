#!/usr/bin/env python3
"""Stage 1: compute a data directory's MFCCs, and write feats.scp and utt2num_frames."""

from smallvox import step
from smallvox.data.datadir import DataDir
from smallvox.pipeline.extract import make_features
from smallvox.pipeline.jobs import Runner


def main() -> None:
    parser = step.Parser(__doc__)
    parser.path(
        "--config",
        "YAML, or a Kaldi .conf file (default: conf/mfcc.yaml)",
        default=step.conf("mfcc"),
    )
    parser.path("--rate-from", "use the sample rate of this directory's features", metavar="DATA")
    parser.jobs()
    parser.pipes()
    parser.path("data", "data directories, which all get the first one's sample rate", nargs="+")
    args = parser.parse_args()
    rate_from, runner = args.rate_from, Runner.from_options(args)
    for data in map(DataDir, args.data):
        with step.writing(data.path, "make_mfcc"):
            make_features(data, args.config, rate_from, runner, args.allow_pipes)
        rate_from = rate_from or data.path


if __name__ == "__main__":
    step.run(main)
