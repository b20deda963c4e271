format: 1
task: word
labels:
- one
- six
- zero
dim: 40
mfcc:
  feature-type: mfcc
  sample-frequency: 8000
  frame-length: 25.0
  frame-shift: 10.0
  frame-length-samples: 0
  frame-shift-samples: 0
  snip-edges: true
  dither: 0.0
  remove-dc-offset: true
  preemphasis-coefficient: 0.97
  window-type: povey
  blackman-coeff: 0.42
  round-to-power-of-two: true
  num-mel-bins: 40
  low-freq: 20.0
  high-freq: 0.0
  num-ceps: 40
  cepstral-lifter: 22.0
  use-energy: false
  raw-energy: true
  energy-floor: 0.0
  lpc-order: 12
vad:
  enabled: true
  scale: log
  high: 0.65
  low: 0.3
  zero-crossings: 0.1
  max-range: 45.0
  min-range: 4.0
  min-speech: 0.06
  reach: 0.35
  min-pause: 0.2
  margin: 0.05
model:
  family: fusion
  seed: 0
  held-out: 0.25
  members:
  - family: codebook
    weight: 1.0
    features:
      endpoints: true
      dynamic-range: 0.0
      first-cep: 0
      last-cep: 12
      cmvn: mean
      deltas: 0
    augment:
      copies: 0
      enough: 800
      speed: 0.0
      tempo: 0.0
      shift: 0
      gain: 0.0
      channel: 0.0
      noise: 0.0
      min-snr: 5.0
      max-snr: 30.0
      time-mask: 0.0
      frequency-mask: 0.0
    size: 4
    rank: 2
    splits:
    - 6
    distortion: squared
    iterations: 20
    tolerance: 0.004
calibration:
  weights:
  - 1.0
  sharpness: 0.002232823574218144
  held-out: 18
  rejects: true
  threshold: -224.58875133115464
  short-word: 28
arrays: arrays.6e1a303b04c90676.npz
history:
  data: ../../d
  data-digest: 085075c2547e15e5
  utterances: 72
  skipped: 0
  seconds: 0.07
checksum: 2a44809e7ccb926a
