stage: 2
inputs:
- kind: features
  path: .
  fingerprint: 48b6aa997a997d92
- kind: speakers
  path: .
  fingerprint: c73473744cecac3e
