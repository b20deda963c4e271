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
  wav.scp: 2754c0af89e432b8
  text: d7b032caaafbc59d
  utt2spk: 93f467996e819ca8
  utt2take: 64dd0ed95619a723
