stage: 4
settings:
  split: false
  parts: []
inputs:
- kind: model
  path: ..
  fingerprint: 2dd03c1419a9ad65
- kind: features
  path: ../../../data/test
  fingerprint: 6f588769192c702f
files:
  text: d7b032caaafbc59d
  scores.tsv: 70dfa3eae4b40b5d
  margins: 6e4085329e8297b2
details:
  seconds: 0.02
  in-training: []
