stage: 2
settings:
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
archive: vad
