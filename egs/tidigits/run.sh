#!/usr/bin/env bash
# TIDIGITS in two parts: the GMM lab of the ASR course, on single digits (--corpus), and connected
# digits (--strings). Give either or both. TIDIGITS isn't free, so nothing is downloaded.
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

# Options:
stage=0                 # the first stage to run
stop_stage=3            # the last stage to run
corpus=                 # the lab's folder (with train/wav.scp), or TIDIGITS' isolated-digit folders
full=false              # use every isolated digit in the folder, and not just the lab's lists
strings=                # a folder of Kaldi data directories with features: train, test and children
models="hmm fsmn best"  # the files of the top-level conf/ to train on the strings
work_dir=$here          # where data/, exp/ and RESULTS.md are written
nj=                     # parallel jobs (default: one a core)

shared=$here/../../conf
. "$here/utils/parse_options.sh"
. "$here/utils/stages.sh"
. "$here/../connected.sh"
. "$here/path.sh"
lock_work_dir
data=$work_dir/data exp=$work_dir/exp

# The parts to run: those that are named, or else, after stage 0, those that have their data.
lab=${corpus:+yes} connected=${strings:+yes}
if [ -z "$lab$connected" ] && [ "$stage" -gt 0 ]; then
  if [ -d "$data/train" ]; then lab=yes; fi
  if [ -d "$data/strings/train" ]; then connected=yes; fi
fi
[ -n "$lab$connected" ] ||
  die "name your copy of the corpus with --corpus DIR or --strings DIR, from stage 0; see README.md"

if begin_stage 0 "prepare the data"; then
  if $full; then full=--full; else full=; fi
  [ -z "$lab" ] || "$here/local/prepare_data.py" $full -- "$corpus" "$data"
  [ -z "$connected" ] || "$here/local/prepare_strings.py" -- "$strings" "$data/strings"
fi

if [ -n "$lab" ] && { begin_stage 1 "compute features and endpoints" || [ "$stage" -gt 1 ]; }; then
  make_features "$here/conf/mfcc.yaml" "$shared/vad.yaml" "$data/train" "$data/test"
fi

if [ -n "$lab" ] && begin_stage 2 "the lab's experiment, with the conf file's seed"; then
  train_and_test "$here/conf/gmm.yaml" "$data/train" "$data/test" "$exp/gmm"
  if [ -f "$data/train_lab/feats.scp" ]; then
    train_and_test "$here/conf/gmm_lab_features.yaml" "$data/train_lab" "$data/test_lab" "$exp/gmm_lab"
  fi
fi

if [ -n "$connected" ] && begin_stage 2 "connected digits: train, decode and score"; then
  if [ -f "$data/strings/children/feats.scp" ]; then children=children; else children=; fi
  train_connected "$data/strings" "$exp/strings" $children
fi

if [ -n "$lab" ] && begin_stage 3 "the lab's experiment over 20 seeds: RESULTS.md, acc.txt and the report"; then
  report.py "$exp"
  "$here/local/results.py" ${nj:+--nj "$nj"} "$work_dir"
fi

if [ -n "$connected" ] && begin_stage 3 "connected digits: the report and RESULTS.md"; then
  report.py "$exp/strings"
  "$here/local/strings_results.py" "$exp/strings" "$work_dir/RESULTS.md"
fi
