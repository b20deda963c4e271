#!/usr/bin/env python3
"""Sort a data directory's tables, write spk2utt, and drop what can't be used. Keeps a backup."""

from smallvox import step
from smallvox.data.validate import fix
from smallvox.files import write_text


def main() -> None:
    parser = step.Parser(__doc__)
    parser.pipes()
    parser.path("data", "the data directory to change")
    args = parser.parse_args()
    dropped, backup = fix(args.data, args.allow_pipes)
    write_text(backup / "dropped.txt", "".join(f"{reason}\n" for reason in dropped))
    for reason in dropped:
        step.log.info("dropped: %s", reason)
    step.log.info(
        "%s: %d entries dropped; the old files are in %s", args.data, len(dropped), backup
    )


if __name__ == "__main__":
    step.run(main)
