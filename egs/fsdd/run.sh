#!/usr/bin/env bash
# The Free Spoken Digit Dataset: GMMs, the EBCL paper's protocol, and the forms of FSMN.
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

# Options:
stage=0          # the first stage to run
stop_stage=6     # the last stage to run
corpus=          # your copy of the corpus; without it, the corpus is downloaded
work_dir=$here   # where data/, exp/ and RESULTS.md are written
nj=              # parallel jobs (default: one a core)

. "$here/utils/parse_options.sh"
. "$here/utils/stages.sh"
. "$here/path.sh"
lock_work_dir
data=$work_dir/data exp=$work_dir/exp shared=$here/../../conf

paper=$here/../dspspeech/conf # the EBCL paper's front end

if begin_stage 0 "prepare the data"; then
  "$here/local/prepare_data.py" ${corpus:+--corpus="$corpus"} "$work_dir"
fi

if begin_stage 1 "compute features and endpoints" || [ "$stage" -gt 1 ]; then
  make_features "$shared/mfcc.yaml" "$shared/vad.yaml" "$data/all"
  make_features "$paper/mfcc_218.yaml" "$shared/vad.yaml" "$data/overlap_218"
  make_features "$paper/mfcc_128.yaml" "$shared/vad.yaml" "$data/overlap_128"
  make_features "$paper/mfcc_218.yaml" "$paper/vad.yaml" "$data/paper_endpoints"
fi

if begin_stage 2 "a GMM on the official split"; then
  split_data_dir.py --takes 0-4 "$data/all" "$data"
  train_and_test "$shared/gmm.yaml" "$data/train" "$data/test" "$exp/gmm"
fi

if begin_stage 3 "GMMs on both splits, with and without endpoints"; then
  "$here/local/tables.py" ${nj:+--nj "$nj"} gmm "$work_dir"
fi

if begin_stage 4 "EBCL and LBG, 15 takes to train and 35 to test"; then
  "$here/local/tables.py" ${nj:+--nj "$nj"} codebooks "$work_dir"
fi

if begin_stage 5 "the forms of FSMN, on unseen speakers"; then
  "$here/local/tables.py" ${nj:+--nj "$nj"} fsmn "$work_dir"
fi

if begin_stage 6 "write RESULTS.md and the report"; then
  "$here/local/tables.py" results "$work_dir"
  report.py "$exp"
fi
