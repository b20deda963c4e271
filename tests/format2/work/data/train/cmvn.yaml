stage: 2
inputs:
- kind: features
  path: .
  fingerprint: 5b8f4c6e1a49064d
- kind: speakers
  path: .
  fingerprint: c77b41f832130ba6
