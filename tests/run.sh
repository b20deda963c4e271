#!/usr/bin/env bash
# Sets up, then lints, type-checks and tests. Arguments go to pytest.
# Tests on real speech need SMALLVOX_CORPORA, and those against Kaldi need its programs on PATH.
# Those on whisper-tiny download it, and run only with SMALLVOX_HUB=1.
set -euo pipefail
cd "$(dirname "$0")/.."
utils/setup_env.sh tests/requirements.txt
. ./path.sh
shopt -s nullglob
unset PYTHONDONTWRITEBYTECODE # or each of the many processes compiles the library again

ruff check .
ruff format --check .
mypy src steps utils local bench/*.py
for recipe in egs/*/local; do mypy "$recipe"; done # their scripts share names
shellcheck -x -P SCRIPTDIR -P . run.sh path.sh .ci/run utils/*.sh tests/*.sh bench/*.sh egs/*.sh egs/*/run.sh
OPENBLAS_NUM_THREADS=1 pytest -q -n auto --maxprocesses 4 --dist loadfile "$@"
