#!/usr/bin/env bash
# Who speaks, among 16 readers of Mini LibriSpeech: VQ, MQ and SMQ, after Kyung and Lee.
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
  for kind in mfcc lpcc; do
    make_features "$here/conf/$kind.yaml" "$shared/vad.yaml" "$data/$kind"/{train,sentences,seconds}
  done
fi

if begin_stage 2 "one SMQ model, scored whole and by its low part"; then
  train_and_test "$here/conf/smq.yaml" "$data/mfcc/train" "$data/mfcc/seconds" "$exp/smq" speaker
  decode.py ${nj:+--nj "$nj"} --parts 1 "$exp/smq" "$data/mfcc/seconds" "$exp/smq/decode_low"
  score.py "$data/mfcc/seconds" "$exp/smq/decode_low"
fi

if begin_stage 3 "figure 5, tables 2 and 3: RESULTS.md; and the report"; then
  report.py "$exp"
  "$here/local/results.py" ${nj:+--nj "$nj"} "$work_dir"
fi
