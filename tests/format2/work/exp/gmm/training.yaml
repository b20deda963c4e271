stage: 3
settings:
  task: word
inputs:
- kind: speakers
  path: ../../data/train
  fingerprint: c77b41f832130ba6
- kind: features
  path: ../../data/train
  fingerprint: 009e4b1a11f57e9f
- kind: text
  path: ../../data/train
  fingerprint: 55f0f6a6cb0e5368
files:
  model.yaml: 5beca8ce5a46b8a6
