# The model to deploy: several models whose scores are added. A member takes the keys of its family's
# own conf file; one that is left out has the default of the family's Config class.
family: fusion              # a weighted sum of the members' scores

seed: 0                     # of every random choice
held-out: 0.25              # share of the data that sets the weights, the confidence and <unk>

members:
  # The network hears the absolute spectrum, and stands up best to noise.
  - family: fsmn            # see its own conf file for the other keys
    weight: 1               # before held-out data adjusts it
    epochs: 30              # passes over the data
    min-updates: 900        # mini-batches; a small set gets more epochs, to reach this
    held-out-epochs: 0.5    # share of those epochs, in the training that leaves out `held-out`
    non-words: 0.15         # made-up non-words an utterance, which teach it to say <unk>
    others: 0.4             # pieces of the bank and the background an utterance, which do so too
    features:
      dynamic-range: 45     # dB below the peak at which the spectrum is floored; 0 is no floor
      last-cep: 11          # index of the last
      cmvn: level           # per utterance: none, level (c0 only), mean or mean-variance
    augment:
      speed: 0.22           # log of the largest factor on both pace and frequencies
      tempo: 0.15           # log of the largest further factor on pace alone
      shift: 6              # frames by which each endpoint may move
      channel: 4            # dB; spread of a random frequency response
      noise: 0.7            # share of the utterances that get white, pink or babble noise
      hum: 0.25             # share of the utterances that get hum or rumble
      min-snr: 0            # dB
      time-mask: 0.1        # largest share of an utterance that is blanked
      frequency-mask: 0.15  # largest share of the mel bins that is blanked
  # The HMM has the channel taken out, and needs few takes. Few cepstra keep pitch out of it.
  - family: hmm             # see its own conf file for the other keys
    weight: 0.4             # before held-out data adjusts it
    features:
      dynamic-range: 32     # dB below the peak at which the spectrum is floored; 0 is no floor
      last-cep: 9           # index of the last
      cmvn: mean-variance   # per utterance: none, level (c0 only), mean or mean-variance
    augment:
      copies: 8             # varied copies of each utterance to train on
      enough: 300           # of those copies a word, at most
      speed: 0.22           # log of the largest factor on both pace and frequencies
      tempo: 0.2            # log of the largest further factor on pace alone
      shift: 6              # frames by which each endpoint may move
      channel: 4            # dB; spread of a random frequency response
      noise: 0.5            # share of the utterances that get white, pink or babble noise
      hum: 0.25             # share of the utterances that get hum or rumble

# With --task speaker, these members replace the ones above.
speaker:
  cohort: 30                # made-up voices that a score is measured against
  threshold: 3.7            # for <unk>, at the highest; 0 finds one for this session
  members:
    # Adapted mixtures compare voices sound by sound. These two hold from one day to another.
    - family: gmm           # see its own conf file for the other keys
      weight: 1             # of its scores
      short-weight: 0.6     # times that, for a second of speech or less
      start: adapted        # per-label, pooled or adapted
      components: 64        # Gaussians a speaker, at most
      relevance: 36         # frames that the shared mean counts as
      kmeans-iterations: 4  # at most
      iterations: 5         # of EM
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
    - family: gmm           # see its own conf file for the other keys
      weight: 0.8           # of its scores
      short-weight: 0.9     # times that, for a second of speech or less
      start: adapted        # per-label, pooled or adapted
      components: 64        # Gaussians a speaker, at most
      relevance: 36         # frames that the shared mean counts as
      kmeans-iterations: 4  # at most
      iterations: 5         # of EM
      features:
        dynamic-range: 60   # dB below the peak at which the spectrum is floored
        last-cep: 19        # index of the last
        cmvn: mean          # per utterance, which takes the channel out
      augment:
        copies: 2           # varied copies of each piece to train on
        channel: 3          # dB; spread of a random frequency response
        room: 0.7           # share of the copies that get a room's echoes
        band: 0.25          # share of the copies that get a telephone's upper edge
        noise: 0.3          # share of the copies that get white, pink or babble noise
        min-snr: 15         # dB
    # The mean spectrum is half voice and half microphone. A short trial has little else to go by.
    - family: gmm           # see its own conf file for the other keys
      weight: 0.3           # of its scores
      short-weight: 1.5     # times that, for a second of speech or less
      start: adapted        # per-label, pooled or adapted
      components: 128       # Gaussians a speaker, at most
      relevance: 12         # frames that the shared mean counts as
      kmeans-iterations: 4  # at most
      iterations: 5         # of EM
      features:
        dynamic-range: 60   # dB below the peak at which the spectrum is floored
        first-cep: 1        # c0 is loudness, which says nothing about who speaks
        last-cep: 32        # index; the higher ones hold the pitch
        cmvn: none          # the channel stays in
      augment:
        copies: 1           # varied copies of each piece to train on
        band: 0.4           # share of the copies that get a telephone's upper edge
        noise: 0.3          # share of the copies that get white, pink or babble noise
        min-snr: 15         # dB
    # A supervector leaves out what varies with the words, the room and the noise.
    - family: supervector   # see docs/methods.md
      weight: 3             # of its scores
      short-weight: 2       # times that, for a second of speech or less
      components: 128       # Gaussians of the shared mixture
      inverse-temperature: 0.5 # of the responsibilities; below 1, a frame counts for more Gaussians
      relevance: 2          # frames that a Gaussian's own mean counts as
      piece: 50             # frames; pieces this long show how one voice varies
      directions: 100       # of that variation, which are shrunk
      features:
        dynamic-range: 60   # dB below the peak at which the spectrum is floored
        first-cep: 1        # c0 is loudness, which says nothing about who speaks
        last-cep: 32        # index; the higher ones hold the pitch
        cmvn: none          # the channel stays in
        deltas: 1           # orders of differences appended
      augment:
        copies: 2           # varied copies of each piece to train on
        channel: 3          # dB; spread of a random frequency response
        room: 0.7           # share of the copies that get a room's echoes
        band: 0.25          # share of the copies that get a telephone's upper edge
        noise: 0.3          # share of the copies that get white, pink or babble noise
        min-snr: 15         # dB

# With --task connected, these members replace the first ones. Their scores are added frame by frame.
connected:
  held-out: 0.1             # share of the data that sets the insertion penalty and the confidence
  members:
    # The network hears each sound in its context.
    - family: fsmn          # see its own conf file for the other keys
      weight: 1             # of its scores
      targets: states       # those of an HMM's alignment, so that all members keep the same time
      states-a-unit: 3      # neighbouring states that share an output
      prior-scale: 0.2      # power of an output's frequency that its probability is divided by
      layers: 6             # hidden layers with a memory block
      hidden: 256           # units a layer
      projection: 96        # units that the memory works on
      back: 6               # taps into the past
      ahead: 6              # taps into the future
      chunk: 3000           # frames; strings stay whole
      epochs: 8             # passes over the data
      min-updates: 2800     # mini-batches; a small set gets more epochs, to reach this
      max-epochs: 60        # but no more than these
      batch-size: 16        # utterances
      input-noise: 0.3      # standard deviations of noise added to the inputs
      features:
        cmvn: mean          # per utterance: none, level, mean, mean-variance or speech-mean
      augment:
        speed: 0.18         # log of the largest factor on both pace and frequencies
        tempo: 0.15         # log of the largest further factor on pace alone
        pad: 15             # frames of quiet that each end may get
        channel: 4          # dB; spread of a random frequency response
        noise: 0.2          # share of the utterances that get white, pink or babble noise
        hum: 0.1            # share of the utterances that get hum or rumble
        time-mask: 0.05     # largest share of an utterance that is blanked
        frequency-mask: 0.1 # largest share of the mel bins that is blanked
    # With LDA, an HMM learns what tells these words apart in speech like the training set's.
    - family: hmm           # see its own conf file for the other keys
      weight: 0.2           # of its scores
      components: 16        # diagonal Gaussians a state, at most
      iterations: 3         # of EM within each state
      lda: 24               # dimensions that the frames are projected to
      features:
        dynamic-range: 40   # dB below the peak at which the spectrum is floored; 0 is no floor
        cmvn: speech-mean   # per utterance: the mean of the loud frames, whatever the pauses
        deltas: 3           # orders of differences appended
      augment:
        copies: 8           # varied copies of each utterance to train on
        speed: 0.22         # log of the largest factor on both pace and frequencies
        tempo: 0.2          # log of the largest further factor on pace alone
        pad: 25             # frames of quiet that each end may get
        channel: 4          # dB; spread of a random frequency response
        noise: 0.5          # share of the utterances that get white, pink or babble noise
        hum: 0.15           # share of the utterances that get hum or rumble
    # A plain one on few cepstra carries over best to other voices and microphones.
    - family: hmm           # see its own conf file for the other keys
      weight: 0.4           # of its scores
      components: 16        # diagonal Gaussians a state, at most
      iterations: 3         # of EM within each state
      features:
        dynamic-range: 40   # dB below the peak at which the spectrum is floored; 0 is no floor
        last-cep: 9         # index of the last
        cmvn: speech-mean   # per utterance
      augment:
        copies: 8           # varied copies of each utterance to train on
        speed: 0.22         # log of the largest factor on both pace and frequencies
        tempo: 0.2          # log of the largest further factor on pace alone
        pad: 25             # frames of quiet that each end may get
        channel: 4          # dB; spread of a random frequency response
        noise: 0.5          # share of the utterances that get white, pink or babble noise
        hum: 0.15           # share of the utterances that get hum or rumble

# With --task keyword, these members replace the first ones.
keyword:
  members:
    # The templates propose where a keyword may be, and all the members judge that stretch.
    - family: templates     # see conf/dtw.yaml for the other keys
      weight: 1             # before held-out data adjusts it
      metric: cosine        # between frames
      templates: 1          # a keyword
      dimensions: 16        # kept after whitening against what varies within a word
      filler: 0.7           # distance a frame that the search gives to any other sound
      features:
        dynamic-range: 40   # dB below the peak at which the spectrum is floored; 0 is no floor
        first-cep: 1        # index of the first cepstrum used
        cmvn: none          # the mean of a window is not that of a take
      augment:
        copies: 16          # varied copies of each utterance to train on
        speed: 0.22         # log of the largest factor on both pace and frequencies
        channel: 5          # dB; spread of a random frequency response
        noise: 0.5          # share of the utterances that get white, pink or babble noise
    - family: fsmn          # see its own conf file for the other keys
      weight: 1             # before held-out data adjusts it
      epochs: 30            # passes over the data
      min-updates: 900      # mini-batches; a small set gets more epochs, to reach this
      non-words: 0.15       # made-up non-words an utterance, which teach it to say <unk>
      others: 0.4           # pieces of the bank and the background an utterance, which do so too
      features:
        dynamic-range: 45   # dB below the peak at which the spectrum is floored; 0 is no floor
        last-cep: 11        # index of the last
        cmvn: level         # per utterance: none, level (c0 only), mean or mean-variance
      augment:
        speed: 0.22         # log of the largest factor on both pace and frequencies
        tempo: 0.15         # log of the largest further factor on pace alone
        shift: 6            # frames by which each endpoint may move
        channel: 4          # dB; spread of a random frequency response
        noise: 0.7          # share of the utterances that get white, pink or babble noise
        hum: 0.25           # share of the utterances that get hum or rumble
        min-snr: 0          # dB
        time-mask: 0.1      # largest share of an utterance that is blanked
        frequency-mask: 0.15 # largest share of the mel bins that is blanked
    - family: hmm           # see its own conf file for the other keys
      weight: 0.4           # before held-out data adjusts it
      features:
        dynamic-range: 40   # dB below the peak at which the spectrum is floored; 0 is no floor
        last-cep: 9         # index of the last
        cmvn: mean          # per utterance: none, level (c0 only), mean or mean-variance
      augment:
        copies: 8           # varied copies of each utterance to train on
        speed: 0.22         # log of the largest factor on both pace and frequencies
        tempo: 0.2          # log of the largest further factor on pace alone
        shift: 6            # frames by which each endpoint may move
        channel: 4          # dB; spread of a random frequency response
        noise: 0.5          # share of the utterances that get white, pink or babble noise
        hum: 0.25           # share of the utterances that get hum or rumble
