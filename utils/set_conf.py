#!/usr/bin/env python3
"""Write a copy of the conf files with the changes of --set."""

from smallvox import step
from smallvox.files import atomic
from smallvox.pipeline.changes import add_change_options, setups, write_confs


def main() -> None:
    parser = step.Parser(__doc__)
    parser.task()
    add_change_options(parser)
    parser.path("conf", "the directory of conf files")
    parser.path("out", "where the copy goes")
    parser.add_argument("models", nargs="+", metavar="MODEL", help="the models to change")
    args = parser.parse_args()
    if args.out.resolve() == args.conf.resolve():
        parser.error(f"{args.out} is written anew for --set; keep your conf files elsewhere")
    found = setups(args.conf, args.models, args.task, args.set, [])
    for path in args.conf.glob("*.yaml"):
        with atomic(args.out / path.name) as stream:
            stream.write(path.read_bytes())
    for setup in found:
        write_confs(setup, args.out)


if __name__ == "__main__":
    step.run(main)
