#!/usr/bin/env bash
# Ten Mandarin words of DSPSpeech-20: endpoint detection, and the EBCL paper's two tables.
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

# Options:
stage=0          # the first stage to run
stop_stage=3     # the last stage to run
corpus=          # your copy of the corpus; without it, the corpus is downloaded
work_dir=$here   # where data/, exp/ and RESULTS.md are written
nj=              # parallel jobs (default: one a core)

. "$here/utils/parse_options.sh"
. "$here/utils/stages.sh"
. "$here/path.sh"
lock_work_dir
data=$work_dir/data exp=$work_dir/exp shared=$here/../../conf

if begin_stage 0 "prepare the data"; then
  "$here/local/prepare_data.py" ${corpus:+--corpus="$corpus"} "$work_dir"
fi

if begin_stage 1 "compute features and endpoints" || [ "$stage" -gt 1 ]; then
  make_features "$shared/mfcc.yaml" "$shared/vad.yaml" "$data/all"
  make_features "$here/conf/mfcc_218.yaml" "$here/conf/vad.yaml" "$data/overlap_218"
  make_features "$here/conf/mfcc_128.yaml" "$here/conf/vad.yaml" "$data/overlap_128"
  make_features "$here/conf/mfcc_218.yaml" "$shared/vad.yaml" "$data/default_endpoints"
fi

if begin_stage 2 "run the experiments, and write RESULTS.md"; then
  "$here/local/results.py" ${nj:+--nj "$nj"} "$work_dir"
fi

if begin_stage 3 "EBCL and LBG with the speakers pooled, for the report"; then
  split_data_dir.py --takes 7-20 "$data/all" "$data"
  for model in ebcl lbg; do
    train_and_test "$shared/$model.yaml" "$data/train" "$data/test" "$exp/$model"
  done
  report.py "$exp"
fi
