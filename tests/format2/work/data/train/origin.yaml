stage: 0
settings:
  task: word
  corpus: /tmp/smallvox-0.2/few
  pattern: '{word}/{take}_{speaker}'
  split-takes: false
  transcript: ''
  train-dir: ''
  test-dir: ''
  synthetic: false
  background: ''
inputs:
- kind: recordings
  path: /tmp/smallvox-0.2/few
  fingerprint: 0a38ac47169bc6c9
files:
  wav.scp: c3e00597a35fb62c
  text: 705e481c90ecbc63
  utt2spk: 806273ad51eab66e
  utt2take: 8c6984103b8e31ce
