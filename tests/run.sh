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

# librosa compiles on its first use: once, and while the linters leave a core free.
python3 -c 'import librosa, numpy; librosa.effects.time_stretch(numpy.ones(4096, "f4"), rate=2)' &
ruff check .
ruff format --check .
mypy src steps utils local bench/*.py
for recipe in egs/*/local; do mypy "$recipe"; done # their scripts share names
shellcheck -x -P SCRIPTDIR -P . run.sh path.sh .ci/run utils/*.sh tests/*.sh bench/*.sh egs/*.sh egs/*/run.sh
wait $!
OPENBLAS_NUM_THREADS=1 pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder "$@"
