# Energy-based competitive learning: codebooks that find their own size. See docs/methods.md.
family: ebcl          # the code that trains it

width: 0.35           # of the weight between two frames, in mean distances between frames
energy-power: 0.15    # of a frame's energy; below 1, rare sounds move the prototypes too
radius: 0.8           # of a neighbourhood, in mean distances between core points
share: 1              # of a cluster that a point must neighbour to join it
min-cluster: 0.012    # share of the core points; a smaller cluster gets no codeword
start: search         # search (breadth first), or as many random frames
balance: 0.3          # power of a prototype's energy in the winner rule; 0 is the nearest
rate: energy          # of learning: energy (a tenth of the frame's), or constant
max-epochs: 30        # passes over the frames
tolerance: 0.0005     # stop when the distortion changes by less than this share
distortion: euclidean # of a frame, in scoring: squared or euclidean
size-allowance: 0.06  # power of a codebook's size that its distortion is multiplied by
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
  radius: 0.6         # a voice needs more codewords than a word
  min-cluster: 0.002  # share of the core points
  features:
    endpoints: false  # even the pauses carry a voice's breath and room
    dynamic-range: 0  # dB; no floor
    first-cep: 1      # c0 is loudness, which says nothing about who speaks
    last-cep: 24      # index; the higher ones hold the pitch
    cmvn: none        # the mean spectrum is much of what tells voices apart
    deltas: 0         # orders
