# The model to deploy: several models whose scores are added. Each member takes the keys of its own
# conf file (fsmn.yaml, hmm.yaml, gmm.yaml), where their units are given; a key left out has the
# code's default. `weight` is where a member's weight starts, before held-out data adjusts it.
family: fusion  # a weighted sum of the members' scores

seed: 0         # of every random choice
held-out: 0.25  # share of the data that sets the weights, the confidence and <unk>

members:
  # The network hears the absolute spectrum, and stands up best to noise.
  - family: fsmn
    weight: 1
    epochs: 30
    min-updates: 900
    non-words: 0.15
    features: {dynamic-range: 45, last-cep: 11, cmvn: level}
    augment: {speed: 0.22, tempo: 0.15, shift: 6, channel: 4, noise: 0.7, min-snr: 0,
              time-mask: 0.1, frequency-mask: 0.15}
  # The HMMs have the channel taken out, and need few takes. Few cepstra keep pitch out of them.
  - family: hmm
    weight: 0.4
    features: {dynamic-range: 40, last-cep: 9, cmvn: mean}
    augment: {copies: 8, speed: 0.22, tempo: 0.2, shift: 6, channel: 4, noise: 0.5}
  - family: hmm
    weight: 0.4
    features: {dynamic-range: 32, last-cep: 9, cmvn: mean-variance}
    augment: {copies: 8, speed: 0.22, tempo: 0.2, shift: 6, channel: 4, noise: 0.5}

# With --task speaker, these members replace the ones above.
speaker:
  members:
    # Adapted mixtures compare voices sound by sound. They grow with the amount of speech.
    - family: gmm
      weight: 0.7
      start: adapted
      components: 128
      min-frames: 700
      kmeans-iterations: 5
      iterations: 8
      features: {endpoints: false, first-cep: 1, last-cep: 32, cmvn: none}
      augment: {copies: 1, noise: 0.9}
    - family: gmm
      weight: 0.5
      start: adapted
      components: 16
      covariance: full
      min-frames: 3000
      kmeans-iterations: 5
      iterations: 8
      features: {endpoints: false, first-cep: 1, last-cep: 39, cmvn: none, deltas: 0}
      augment: {copies: 1, noise: 0.9}
    # A voice's own covariances carry over to words that it never enrolled with.
    - family: gmm
      weight: 0.2
      start: pooled
      components: 2
      covariance: full
      variance-floor: 0.4
      iterations: 3
      features: {endpoints: false, first-cep: 1, last-cep: 32, cmvn: none}
    # The network learns what separates these particular voices.
    - family: fsmn
      weight: 0.3
      layers: 2
      stack: 1
      chunk: 20
      epochs: 5
      batch-size: 64
      input-noise: 0.5
      features: {endpoints: false, first-cep: 1, last-cep: 39, cmvn: none, deltas: 0}
      augment: {tempo: 0.1, channel: 1, noise: 0.4}
