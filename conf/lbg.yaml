# Vector quantisation (VQ): one codebook of single frames for each label, grown by splitting.
family: codebook      # the code that trains it

size: 32              # codewords a label
rank: 1               # consecutive frames a codeword
splits: []            # columns, counted from 0, at which a part with its own codebook starts
distortion: euclidean # of a frame, in scoring: squared or euclidean
iterations: 20        # of Lloyd's algorithm at the full size, at most
tolerance: 0.004      # stop when the distortion falls by less than this share
surplus: 0.35         # share of further codewords that are grown and merged again; 0 is plain LBG
seed: 0               # of every random choice
held-out: 0.25        # share of the data that sets the confidence and <unk>; 0 skips that

features:
  endpoints: true     # keep only the frames that stage 2 marked as speech
  dynamic-range: 0    # dB below the peak at which the spectrum is floored; 0 is no floor
  first-cep: 0        # index of the first cepstrum used
  last-cep: 12        # index of the last
  cmvn: mean          # per utterance: none, level (c0 only), mean or mean-variance
  deltas: 1           # orders of differences appended

# With --task speaker, these are laid over the settings above.
speaker:
  size: 128           # codewords a speaker
  features:
    endpoints: false  # even the pauses carry a voice's breath and room
    dynamic-range: 0  # dB; no floor
    first-cep: 1      # c0 is loudness, which says nothing about who speaks
    last-cep: 24      # index; the higher ones hold the pitch
    cmvn: none        # the mean spectrum is much of what tells voices apart
    deltas: 0         # orders
