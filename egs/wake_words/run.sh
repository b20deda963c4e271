#!/usr/bin/env bash
# Six wake words, from five takes each: misses against false alarms an hour.
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

# Options:
stage=0           # the first stage to run
stop_stage=4      # the last stage to run
corpus=           # your copy of the wake words; without it, they are downloaded
talk=             # your copy of Mini LibriSpeech's train-clean-5; without it, that is downloaded
sounds=           # a folder of everyday sounds, such as ESC-10, as one more kind of noise
models=pretrained # the files of the top-level conf/ to train
work_dir=$here    # where data/, exp/ and RESULTS.md are written
nj=               # parallel jobs (default: one a core)

shared=$here/../../conf
. "$here/utils/parse_options.sh"
. "$here/utils/stages.sh"
. "$here/path.sh"
lock_work_dir
data=$work_dir/data exp=$work_dir/exp
read -ra names <<<"${models//,/ }"

if begin_stage 0 "prepare the data"; then
  "$here/local/prepare_data.py" ${corpus:+--corpus="$corpus"} ${talk:+--talk="$talk"} "$work_dir"
fi

if begin_stage 1 "compute features and endpoints" || [ "$stage" -gt 1 ]; then
  make_features "$shared/mfcc.yaml" "$shared/vad.yaml" "$data/train"
fi

if begin_stage 2 "train"; then
  for model in "${names[@]}"; do
    train.py --config="$shared/$model.yaml" --task keyword ${nj:+--nj "$nj"} "$data/train" "$exp/$model"
  done
fi

if begin_stage 3 "spot, and write RESULTS.md"; then
  "$here/local/results.py" ${nj:+--nj "$nj"} ${sounds:+--sounds="$sounds"} "$work_dir" "${names[@]}"
fi

if begin_stage 4 "the report, on a tenth of the clean takes"; then
  subset_data_dir.py --fraction 0.1 "$data/test" "$data/sample"
  stage=1 make_features "$shared/mfcc.yaml" "$shared/vad.yaml" "$data/sample"
  for model in "${names[@]}"; do
    decode.py ${nj:+--nj "$nj"} "$exp/$model" "$data/sample" "$exp/$model/decode_test"
    score.py "$data/sample" "$exp/$model/decode_test"
  done
  report.py "$exp"
fi
