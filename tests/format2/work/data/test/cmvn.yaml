stage: 2
inputs:
- kind: features
  path: .
  fingerprint: 6f588769192c702f
- kind: speakers
  path: .
  fingerprint: c73473744cecac3e
