# The lab's model, on its own 39 features a frame.
family: gmm             # one mixture a digit
components: 5           # Gaussians a digit
covariance: full        # matrices
start: pooled           # k-means on all the digits' frames, as in the published solution
kmeans-iterations: 100  # at most
iterations: 5           # of EM
variance-floor: 0.001   # share of the variance of all the frames
features:
  cmvn: none            # the mean is removed already
  deltas: 0             # and the deltas are there
