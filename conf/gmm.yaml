# One Gaussian mixture for each label.
family: gmm            # the code that trains it

components: 32         # Gaussians a label
covariance: diagonal   # diagonal or full
start: per-label       # k-means on per-label or pooled frames; or adapted from a background GMM
kmeans-iterations: 10  # at most
iterations: 20         # of EM
variance-floor: 0.05   # share of the variance of all the frames
min-frames: 20         # frames a Gaussian; a label with too few gets fewer Gaussians
seed: 0                # of every random choice
held-out: 0.25         # share of the data that sets the confidence and <unk>; 0 skips that

features:
  endpoints: true      # keep only the frames that stage 2 marked as speech
  dynamic-range: 0     # dB below the peak at which the spectrum is floored; 0 is no floor
  first-cep: 0         # index of the first cepstrum used
  last-cep: 12         # index of the last
  cmvn: mean           # per utterance: none, level (c0 only), mean or mean-variance
  deltas: 2            # orders of differences appended

# With --task speaker, these are laid over the settings above.
speaker:
  start: adapted        # MAP adaptation of the means
  components: 64        # Gaussians a speaker
  iterations: 5         # of EM
  relevance: 36         # frames that the shared mean counts as
  cohort: 30            # made-up voices that a score is measured against
  threshold: 1.6        # for <unk>, at the highest; 0 finds one for this session
  features:
    dynamic-range: 60   # dB below the peak at which the spectrum is floored
    last-cep: 24        # index of the last
    cmvn: mean-variance # per utterance, which takes the channel out
  augment:
    copies: 2           # varied copies of each piece to train on
    channel: 3          # dB; spread of a random frequency response
    room: 0.7           # share of the copies that get a room's echoes
    band: 0.25          # share of the copies that get a telephone's upper edge
    noise: 0.3          # share of the copies that get white, pink or babble noise
    min-snr: 15         # dB
