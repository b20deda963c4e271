#!/usr/bin/env python3
"""Check a data directory's tables, audio and features, and list every problem. Changes nothing."""

from smallvox import step
from smallvox.data.validate import Inspection


def main() -> None:
    parser = step.Parser(__doc__)
    parser.pipes()
    parser.path("--log", "also write the outcome to this file", metavar="FILE")
    parser.path("data", "a data directory")
    args = parser.parse_args()
    if args.log:
        step.start_log(args.log)
    found = Inspection(args.data, args.allow_pipes)
    found.require_valid()
    rates = ", ".join(map(str, sorted(found.rates)))
    audio = f", {found.seconds / 60:.1f} minutes at {rates} Hz" if rates else ""
    step.log.info("%s: valid, %d utterances%s", args.data, len(found.data.utterances), audio)


if __name__ == "__main__":
    step.run(main)
