stage: 3
settings:
  task: word
inputs:
- kind: speakers
  path: ../../data/train
  fingerprint: c77b41f832130ba6
- kind: features
  path: ../../data/train
  fingerprint: 5b8f4c6e1a49064d
- kind: text
  path: ../../data/train
  fingerprint: 55f0f6a6cb0e5368
files:
  model.yaml: 04b330a918f8f34a
