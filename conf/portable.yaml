# A small FSMN that `smallvox export` can write as one ONNX file. It needs no speech detector.
family: fsmn            # see its own conf file for the other keys

pooling: loud           # the steps that the last layer is averaged over: all, or the loud ones
epochs: 30              # passes over the data
min-updates: 900        # mini-batches; a small set gets more epochs, to reach this
non-words: 0.15         # made-up non-words an utterance, which teach it to say <unk>
others: 0.4             # pieces of the bank and the background an utterance, which do so too
seed: 0                 # of every random choice
held-out: 0.25          # share of the data that sets the confidence and <unk>; 0 skips that

features:
  endpoints: false      # every frame is kept
  dynamic-range: 45     # dB below the peak at which the spectrum is floored; 0 is no floor
  last-cep: 11          # index of the last
  cmvn: level           # per utterance: none, level (c0 only), mean or mean-variance

augment:
  speed: 0.22           # log of the largest factor on both pace and frequencies
  tempo: 0.15           # log of the largest further factor on pace alone
  shift: 6              # frames by which each endpoint may move
  surround: 40          # frames of the pause on each side of the speech that training may hear
  pad: 20               # frames of quiet that each end may get
  channel: 4            # dB; spread of a random frequency response
  noise: 0.7            # share of the utterances that get white, pink or babble noise
  min-snr: 0            # dB
  max-snr: 30           # dB
  hum: 0.25             # share of the utterances that get hum or rumble
  time-mask: 0.1        # largest share of an utterance that is blanked
  frequency-mask: 0.15  # largest share of the mel bins that is blanked
