stage: 2
inputs:
- kind: features
  path: .
  fingerprint: 009e4b1a11f57e9f
- kind: speakers
  path: .
  fingerprint: c77b41f832130ba6
