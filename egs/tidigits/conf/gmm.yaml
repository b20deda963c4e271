# The lab's model, on features made from the audio.
family: gmm             # one mixture a digit
components: 5           # Gaussians a digit
covariance: full        # matrices
start: pooled           # k-means on all the digits' frames, as in the published solution
kmeans-iterations: 100  # at most
iterations: 5           # of EM
variance-floor: 0.001   # share of the variance of all the frames
features:
  endpoints: false      # the recordings are trimmed already
