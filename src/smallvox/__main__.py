"""The smallvox command."""

import os


def main() -> None:
    # Said before numpy loads, this also saves starting threads that would never be used.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from smallvox import cli, step

    step.run(cli.main)


if __name__ == "__main__":
    main()
