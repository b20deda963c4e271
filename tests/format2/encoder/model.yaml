format: 2
task: word
labels:
- one
- six
- zero
sources:
  feats:
    kind: cepstra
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
    num-mel-bins: 16
    low-freq: 20.0
    high-freq: 0.0
    num-ceps: 13
    cepstral-lifter: 22.0
    use-energy: false
    raw-energy: true
    energy-floor: 0.0
    lpc-order: 12
    add-pitch: false
  encoder:
    name: whisper
    checksum: db4d1e169d972d72
    layers:
    - 1
    context: 0.1
detector:
  enabled: true
  robust: true
  scale: log
  high: 0.65
  low: 0.3
  zero-crossings: 0.1
  max-range: 45.0
  min-range: 4.0
  contrast: 10.0
  hum-pause: 0.15
  min-speech: 0.06
  reach: 0.35
  min-pause: 0.2
  margin: 0.05
model:
  family: fusion
  seed: 0
  held-out: 0.25
  threshold: 0.0
  leeway: 0.0
  cohort: 0
  frames-a-state: 3.0
  encoder:
    name: whisper
    layers:
    - 1
    context: 0.1
    augment:
      copies: 0
      enough: 200
      speed: 0.0
      pitch: 0.0
      tempo: 0.0
      room: 0.0
      channel: 0.0
      noise: 0.0
      min-snr: 5.0
      max-snr: 30.0
  members:
  - family: templates
    source: encoder
    weight: 1.0
    short-weight: 1.0
    features:
      endpoints: true
      dynamic-range: 0.0
      first-cep: 0
      last-cep: 12
      cmvn: mean
      deltas: 2
    augment:
      copies: 0
      enough: 800
      speed: 0.0
      tempo: 0.0
      shift: 0
      surround: 0
      pad: 0
      gain: 0.0
      channel: 0.0
      room: 0.0
      band: 0.0
      noise: 0.0
      min-snr: 5.0
      max-snr: 30.0
      hum: 0.0
      time-mask: 0.0
      frequency-mask: 0.0
    metric: cosine
    templates: 1
    min-takes: 1
    dimensions: 8
    ridge: 0.1
    part: 0
    filler: 0.5
calibration:
  weights:
  - 1.0
  inverse-temperature: 15.865659956383055
  held-out: 3
  rejects: true
  threshold: -0.30761993106673746
  doubling: 0.008009983899819384
  word-penalty: 0.0
  short-word: 29
  least-band: 0.0
arrays: arrays.41252c32f90d7f1c.npz
history:
  utterances: 9
  skipped: 0
  seconds: 2.68
checksum: 647ef9bbe73304a7
