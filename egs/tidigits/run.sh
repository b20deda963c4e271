#!/usr/bin/env bash
# The GMM lab of the ASR course: eleven digits of TIDIGITS, one full-covariance GMM each.
# TIDIGITS isn't free, so nothing is downloaded.
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

# Options:
stage=0          # the first stage to run
stop_stage=3     # the last stage to run
corpus=          # the lab's folder (with train/wav.scp), or TIDIGITS' isolated-digit folders
full=false       # use every isolated digit in the folder, and not just the lab's lists
work_dir=$here   # where data/, exp/ and RESULTS.md are written
nj=              # parallel jobs (default: one a core)

. "$here/utils/parse_options.sh"
. "$here/utils/stages.sh"
. "$here/path.sh"
lock_work_dir
data=$work_dir/data exp=$work_dir/exp shared=$here/../../conf

if begin_stage 0 "prepare the data"; then
  [ -n "$corpus" ] || die "name your copy of the corpus with --corpus DIR; see README.md"
  if $full; then full=--full; else full=; fi
  "$here/local/prepare_data.py" $full -- "$corpus" "$data"
fi

if begin_stage 1 "compute features and endpoints"; then
  make_features "$here/conf/mfcc.yaml" "$shared/vad.yaml" "$data/train" "$data/test"
fi

if begin_stage 2 "the lab's experiment, with the conf file's seed"; then
  train_and_test "$here/conf/gmm.yaml" "$data/train" "$data/test" "$exp/gmm"
  if [ -f "$data/train_lab/feats.scp" ]; then
    train_and_test "$here/conf/gmm_lab_features.yaml" "$data/train_lab" "$data/test_lab" "$exp/gmm_lab"
  fi
fi

if begin_stage 3 "the same over 20 seeds: RESULTS.md and acc.txt"; then
  "$here/local/results.py" ${nj:+--nj "$nj"} "$work_dir"
fi
