#!/usr/bin/env bash
# Installs the peers into bench/.peers, then runs one benchmark. Options go to the benchmark.
# Usage: bench/run.sh [speed|waits|scale|accuracy|unknowns|voices|strings|lstm|encoder] [OPTIONS]   (default: speed)
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
peers=$root/bench/.peers
name=speed
case ${1-} in speed | waits | scale | accuracy | unknowns | voices | strings | lstm | encoder) name=$1 && shift ;; esac
. "$root/path.sh"

if [[ $name == speed || $name == lstm || $name == encoder ]]; then
  if ! cmp -s "$root/bench/requirements.txt" "$peers/installed"; then
    python3 -m venv "$peers/python"
    "$peers/python/bin/pip" install --quiet -r "$root/bench/requirements.txt" --editable "${root}[train]"
    cp "$root/bench/requirements.txt" "$peers/installed"
  fi
  PATH=$peers/python/bin:$PATH
fi
PATH=$PATH:$peers/kaldi/bin
if [[ $name == speed || $name == waits ]] && ! command -v compute-mfcc-feats >/dev/null; then
  conda=$(command -v micromamba mamba conda | sed -n 1p) || true
  [ -n "$conda" ] || { echo "error: put Kaldi on PATH, or micromamba or conda to install it" >&2 && exit 1; }
  "$conda" create --yes --quiet --prefix "$peers/kaldi" --channel conda-forge 'kaldi=*=cpu*'
fi

# These would hold either side to an old BLAS kernel, or to compiling its source at every start.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE PYTHONDONTWRITEBYTECODE
PYTHONPATH=$root exec python3 "$root/bench/$name.py" "$@"
