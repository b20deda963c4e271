#!/usr/bin/env bash
# Learns words or voices from recordings, and tests what it learned.
# With no source it uses the work directory's last one, or else a demo corpus of synthetic digits.
#
# Stages: 0 data, 1 features, 2 endpoints, 3 training, 4 decoding, 5 scoring, 6 report, 7 deployment
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

# Options:
stage=0                          # the first stage to run
stop_stage=7                     # the last stage to run
corpus=                          # a folder of recordings, with a folder for each label
pattern=                         # how else its files are named, such as '{word}_{speaker}_{take}'
split_takes=false                # each of its files holds many takes, with pauses between
transcript=                      # the words that every one of its files holds, with --task connected
background=                      # a folder of sound that holds none of the labels, to learn to reject
train_dir=                       # a Kaldi data directory to train on; it is only read
test_dir=                        # a Kaldi data directory to test on; it is only read
task=                            # what to recognise: word, speaker, connected or keyword (default: as last time, or word)
models=                          # the conf files to train (default: gmm lbg ebcl fsmn best; for speaker, gmm best; for connected, hmm best; for keyword, best)
grammar=                         # the sentences that may be recognised, in JSGF; with --task connected
split=false                      # test utterances hold several words, with pauses between
set=()                           # KEY=VALUE, such as features.deltas=1, in place of the conf files'; may be repeated
sweep=()                         # KEY=A,B,C: train and compare every combination; may be repeated
folds=                           # pool the data, and test on each of so many parts in turn
deploy=                          # also train this model on all the data, as exp/MODEL_all
conf_dir=$here/conf              # where the conf files are
work_dir=$here                   # where data/ and exp/ are written
nj=                              # parallel jobs (default: one a core)
cmd=local                        # where jobs run: local or slurm
allow_pipes=false                # run the commands that wav.scp holds

. "$here/utils/parse_options.sh"
. "$here/utils/stages.sh"
. "$here/path.sh"

[[ $cmd == local || $cmd == slurm ]] || die "--cmd takes local or slurm, not $cmd"
# With no source named, the work directory's last one is used, and its task too.
last_task=word
if [[ -f $work_dir/data/train/origin.yaml && ( $stage -gt 0 || -z $corpus$train_dir ) ]]; then
  last_task=$(sed -n '/^ *task: /{s///p;q;}' "$work_dir/data/train/origin.yaml")
fi
asked_task=$task task=${task:-${last_task:-word}}
[[ -z $grammar || $task == connected ]] || die "--grammar goes with --task connected"
show_string=false
if [[ -z $models && $task == connected ]]; then
  models="hmm best"
elif [[ -z $models && $task == keyword ]]; then
  models=best
elif [[ -z $models && $task == speaker ]]; then
  models="gmm best"
elif [ -z "$models" ]; then
  models="gmm lbg ebcl fsmn best" show_string=true
fi
read -ra models <<<"${models//,/ }"
[ ${#models[@]} -gt 0 ] || die "--models needs a name, such as gmm"
changes=("${set[@]/#/--set=}") compared=("${sweep[@]/#/--sweep=}" ${folds:+--folds="$folds"})
if [ ${#compared[@]} -gt 0 ]; then
  [[ $task != keyword && $split == false ]] || die "--sweep and --folds don't go with --task keyword or --split"
  [[ -z $deploy || ${#sweep[@]} == 0 ]] || die "--deploy needs one value for each key; sweep first, and then use --set"
fi
[ ${#changes[@]} = 0 ] || show_string=false
jobs=(--cmd "$cmd" --slurm-config="$conf_dir/slurm.yaml" ${nj:+--nj "$nj"})
sources=(${asked_task:+--task="$asked_task"} ${corpus:+--corpus="$corpus"} ${pattern:+--pattern="$pattern"}
  ${transcript:+--transcript="$transcript"} ${train_dir:+--train-dir="$train_dir"} ${test_dir:+--test-dir="$test_dir"}
  ${background:+--background="$background"})
if $split_takes; then sources+=(--split-takes); fi
if $split; then split=--split; else split=; fi
if $allow_pipes; then pipes=--allow-pipes; else pipes=; fi

check_run() {
  check_run.py "$@" "${sources[@]}" "${compared[@]}" ${deploy:+--deploy="$deploy"} ${grammar:+--grammar="$grammar"} \
    -- "$conf_dir" "$work_dir" "${models[@]}"
}
if [ ${#changes[@]} = 0 ]; then
  check_run --stage "$stage"
  lock_work_dir
else # every stage then reads a changed copy of the conf files
  check_run "${changes[@]}" >/dev/null
  lock_work_dir
  set_conf.py --task "$task" "${changes[@]}" -- "$conf_dir" "$work_dir/exp/.conf" "${models[@]}" ${deploy:+"$deploy"}
  conf_dir=$work_dir/exp/.conf
  check_run --stage "$stage"
fi
data=$work_dir/data exp=$work_dir/exp
[ "$work_dir" != "$PWD" ] || data=data exp=exp

if begin_stage 0 "prepare the data"; then
  "$here/local/prepare_data.py" "${sources[@]}" $pipes --exp="$exp" "$data"
  for set in train test; do
    validate_data_dir.py $pipes --log "$data/$set/log/validate.log" "$data/$set"
  done
fi

if begin_stage 1 "compute the features"; then
  make_mfcc.py --config="$conf_dir/mfcc.yaml" "${jobs[@]}" $pipes "$data/train" "$data/test"
fi

if begin_stage 2 "find the endpoints"; then
  compute_vad.py --config="$conf_dir/vad.yaml" "${jobs[@]}" $pipes "$data/train" "$data/test"
  for model in "${models[@]}"; do
    make_encoded "$conf_dir/$model.yaml" "$task" "${jobs[@]}" $pipes "$data/train" "$data/test"
  done
  if (cd "$conf_dir" && grep -q '^[^#]*cmvn: *speaker' -- "${models[@]/%/.yaml}"); then
    compute_cmvn_stats.py "$data/train" "$data/test"
  fi
fi

training=(--task "$task" ${grammar:+--grammar="$grammar"} "${jobs[@]}" ${pipes:+"$pipes"})
if [ -f "$data/background/wav.scp" ]; then training+=(--background="$data/background"); fi

if [ ${#compared[@]} -gt 0 ] && [ "$stage" -le 6 ]; then
  stage=$((stage < 3 ? stage : 3)) # it finds what is done already
  if begin_stage 3 "train, test and compare (stages 3 to 6)"; then
    sweep.py "${training[@]}" "${changes[@]}" "${compared[@]}" -- "$conf_dir" "$data" "$exp" "${models[@]}"
  fi
  stage=7
fi

if begin_stage 3 "train"; then
  for model in "${models[@]}"; do
    train.py --config="$conf_dir/$model.yaml" "${training[@]}" "$data/train" "$exp/$model"
  done
fi

if begin_stage 4 "decode"; then
  for model in "${models[@]}"; do
    decode.py "${jobs[@]}" $pipes $split ${grammar:+--grammar="$grammar"} "$exp/$model" "$data/test" "$exp/$model/decode_test"
  done
fi

if begin_stage 5 "score"; then
  for model in "${models[@]}"; do
    score.py "$data/test" "$exp/$model/decode_test"
  done
fi

if begin_stage 6 "report"; then
  report.py $pipes "$exp"
  if $show_string && [ "$task" = word ] && grep -qs '^ *synthetic: true' "$data/train/origin.yaml"; then
    printf '\nThe same takes also teach strings with no pauses (--task connected), such as "two seven nine four":\n'
    train.py --config="$conf_dir/hmm.yaml" --task connected "${jobs[@]}" "$data/train" "$exp/hmm_strings"
    (cd "$here" && smallvox recognize "$work_dir/exp/hmm_strings" local/demo_string.flac)
  fi
fi

if [ -n "$deploy" ] && begin_stage 7 "train $deploy on all the data"; then
  combine_data_dirs.py "$data/all" "$data/train" "$data/test"
  train.py --config="$conf_dir/$deploy.yaml" "${training[@]}" "$data/all" "$exp/${deploy}_all"
fi

deployed=("$exp"/*_all/model.yaml)
if [[ -f ${deployed[0]} && $stop_stage -ge 2 ]]; then
  check_deployed.py -- "$conf_dir" "$work_dir"
fi
