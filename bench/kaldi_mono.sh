#!/usr/bin/env bash
# Kaldi's monophone system, with the default settings of its train_mono.sh and decode.sh.
# Usage: kaldi_mono.sh train|decode LANG DATA EXP JOBS    (decoding writes EXP/text)
set -euo pipefail
action=$1 lang=$2 data=$3 exp=$4 nj=$5
work=$exp/$action
mkdir -p "$work"
exec 2>"$work/log"
split --number="l/$nj" --numeric-suffixes=1 --suffix-length=1 "$data/feats.scp" "$work/feats."
compute-cmvn-stats --spk2utt="ark:$data/spk2utt" "scp:$data/feats.scp" "ark,scp:$work/cmvn.ark,$work/cmvn.scp"
feats="ark,s,cs:apply-cmvn --utt2spk=ark:$data/utt2spk scp:$work/cmvn.scp scp:$work/feats.JOB ark:- | add-deltas ark:- ark:- |"

# Runs a command for each share of the data, side by side.
each_job() {
  local job pids=()
  for job in $(seq "$nj"); do
    "${@//JOB/$job}" &
    pids+=($!)
  done
  for job in "${pids[@]}"; do wait "$job"; done
}

train() {
  local model=$exp/final.mdl graphs=ark:$work/graphs.JOB alignments=ark:$work/ali.JOB pass beam=6
  gmm-init-mono --shared-phones="$lang/phones/sets.int" "--train-feats=${feats//JOB/1} subset-feats --n=10 ark:- ark:- |" \
    "$lang/topo" 39 "$model" "$exp/tree"
  awk 'NR == FNR { id[$1] = $2; next } { for (i = 2; i <= NF; i++) $i = id[$i]; print }' "$lang/words.txt" "$data/text" >"$work/text"
  each_job compile-train-graphs "$exp/tree" "$model" "$lang/L.fst" \
    "ark:awk 'NR == FNR { own[\$1]; next } \$1 in own' $work/feats.JOB $work/text |" "$graphs"
  each_job align-equal-compiled "$graphs" "$feats" "$alignments"
  local gaussians step
  gaussians=$(gmm-info "$model" | awk '/gaussians/ { print $NF }') step=$(((1000 - gaussians) / 30))
  for pass in $(seq 0 39); do
    if [[ " 1 2 3 4 5 6 7 8 9 10 12 14 16 18 20 23 26 29 32 35 38 " == *" $pass "* ]]; then
      each_job gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=$beam --retry-beam=$((4 * beam)) \
        "$model" "$graphs" "$feats" "$alignments"
      beam=10
    fi
    each_job gmm-acc-stats-ali "$model" "$feats" "$alignments" "$work/JOB.acc"
    gmm-est --mix-up="$gaussians" --power=0.25 "$model" "gmm-sum-accs - $work/*.acc |" "$work/next.mdl"
    mv "$work/next.mdl" "$model"
    if ((1 <= pass && pass <= 30)); then gaussians=$((gaussians + step)); fi
  done
  # The word loop, expanded as a training graph would be.
  { echo loop && fstprint "$lang/G.fst" && echo; } >"$work/loop"
  compile-train-graphs-fsts --transition-scale=1 --self-loop-scale=0.1 --read-disambig-syms="$lang/phones/disambig.int" \
    "$exp/tree" "$model" "$lang/L_disambig.fst" "ark,t:$work/loop" "scp:echo loop $exp/HCLG.fst |"
}

decode() {
  each_job gmm-latgen-faster --max-active=7000 --beam=13 --lattice-beam=6 --acoustic-scale=0.083333 --allow-partial \
    "$exp/final.mdl" "$exp/HCLG.fst" "$feats" "ark:| lattice-best-path --acoustic-scale=0.083333 ark:- ark,t:$work/words.JOB"
  awk 'NR == FNR { word[$2] = $1; next } { for (i = 2; i <= NF; i++) $i = word[$i]; print }' "$lang/words.txt" "$work"/words.* >"$exp/text"
}

"$action"
