# shellcheck shell=bash disable=SC2154  # the recipe's options set stage, stop_stage, work_dir and nj
# Sourced by a recipe: what runs its numbered stages.

[ "$stage" -le "$stop_stage" ] || die "--stage $stage is past the last stage to run, $stop_stage"
export OPENBLAS_NUM_THREADS=1 # --nj processes share the cores instead
PYTHONPATH=$(cd -P -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)${PYTHONPATH:+:$PYTHONPATH} # for egs/*.py
export PYTHONPATH

# True if stage $1 is to run; prints its title, $2.
begin_stage() {
  [ "$stage" -le "$1" ] && [ "$stop_stage" -ge "$1" ] && printf '\n== Stage %s: %s\n' "$1" "$2"
}

# One run at a time in a work directory. The lock goes when the last process of the run does.
lock_work_dir() {
  [[ $work_dir == /* ]] || work_dir=$PWD/$work_dir
  mkdir -p "$work_dir/exp"
  exec 9>"$work_dir/exp/.run.lock"
  python3 -c 'from smallvox.files import try_lock; raise SystemExit(not try_lock(9))' ||
    die "another run is using $work_dir; let it end, or choose another --work-dir"
}

# A recipe's stage 1: make_features MFCC_CONF VAD_CONF DATA...
# A run that starts later only checks that they are what it would make.
make_features() {
  local mfcc=$1 vad=$2 directory
  if [ "$stage" -gt 1 ]; then
    check_features.py -- "$@"
    return
  fi
  shift 2
  for directory in "$@"; do
    make_mfcc.py --config="$mfcc" ${nj:+--nj "$nj"} "$directory"
  done
  compute_vad.py --config="$vad" ${nj:+--nj "$nj"} "$@"
}

# The frames of a model's encoder, if it has one: make_encoded CONF TASK [OPTION...] DATA...
make_encoded() {
  if grep -q '^[^#]*encoder' "$1"; then # spares the other models a start of Python
    encode.py --config="$1" --task "${@:2}"
  fi
}

# Stages 3 to 5 for a recipe: train_and_test CONF TRAIN TEST EXP [TASK]
train_and_test() {
  train.py --config="$1" --task "${5:-word}" ${nj:+--nj "$nj"} "$2" "$4"
  decode.py ${nj:+--nj "$nj"} "$4" "$3" "$4/decode_test"
  score.py "$3" "$4/decode_test"
}
