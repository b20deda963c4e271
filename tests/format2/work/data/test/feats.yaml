stage: 1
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
  rate-from-audio: true
archive: feats
