# The model for your own words: it hears them through a pretrained encoder, so a few takes by one
# person serve for other voices too. The first run downloads the encoder.
family: fusion              # a weighted sum of the members' scores

seed: 0                     # of every random choice
held-out: 0.25              # share of the data that sets the confidence, and tests <unk>
threshold: -0.36            # for <unk>, at the lowest; 0 finds one for the training voices
leeway: 0.16                # the threshold lies no further than this below a typical held-out take

encoder:
  name: openai/whisper-base # or openai/whisper-tiny, OWNER/MODEL@REVISION, or a folder with model.safetensors
  layers: [-3, -2, -1]      # counted from 1, or back from the last; no later one is run
  context: 0.1              # s that it hears before and after the speech
  augment:                  # of the audio
    copies: 8               # varied copies of each take
    enough: 120             # copies a word; with many takes, each gets fewer
    speed: 0.15             # log of the largest factor on both pace and frequencies
    pitch: 0.15             # log of the largest further factor on frequencies alone
    tempo: 0.2              # log of the largest further factor on pace alone
    room: 0.4               # share of the copies that get a room's echoes
    channel: 3              # dB; spread of a random frequency response
    noise: 0.6              # share of the copies that get hiss, rumble or babble
    min-snr: 8              # dB
    max-snr: 35             # dB

members:
  - family: templates       # see conf/dtw.yaml for the other keys
    source: encoder         # or feats, for the cepstra
    metric: cosine          # between frames
    templates: 8            # a word, at most
    min-takes: 50           # takes a template, varied copies included
    dimensions: 64          # of each layer, kept after whitening against what varies within a word
    ridge: 0.1              # share of the mean variance within a word that is added to every one
    part: 10                # frames; every part of a word that is this long must match
    filler: 0.6             # distance a frame that the search for keywords gives to any other sound

# With --task speaker, these are laid over the settings above.
speaker:
  cohort: 30                # made-up voices that a score is measured against
  threshold: 3.5            # for <unk>, at the highest; 0 finds one for this session
  leeway: 0                 # held-out pieces share their session, so they say little of other days
  encoder:
    layers: [1, 2, 3]       # the early ones still hear who speaks
    context: 0              # s
    augment:
      copies: 2             # varied copies of each piece
      enough: 40            # copies a voice
      speed: 0              # another speed is another voice
      pitch: 0              # and so is another pitch
      tempo: 0              # log of the largest factor on pace
      max-snr: 25           # dB
  members:
    - family: supervector   # see docs/methods.md
      source: encoder       # or feats, for the cepstra
      weight: 4             # of its scores
      short-weight: 1       # times that, for a second of speech or less
      components: 1         # so the vector is the mean frame
      piece: 12             # frames; pieces this long show how one voice varies
      directions: 400       # of that variation, which are shrunk
      ridge: 0.1            # share of its mean variance that is added to every direction
    # The mixtures are two of best's, without the channel and with it.
    - family: gmm           # see its own conf file for the other keys
      weight: 1             # of its scores
      short-weight: 0.75    # times that, for a second of speech or less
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
      weight: 0.3           # of its scores
      short-weight: 1.7     # times that, for a second of speech or less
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

# With --task connected, these are laid over the settings above.
connected:
  held-out: 0.1             # share of the data that sets the insertion penalty and the confidence
  threshold: 0              # for <unk>; it is found on the held-out strings
  encoder:
    layers: [-2, -1]        # counted from 1, or back from the last
    context: 0.45           # s; a soft word may lie this far from what the detector finds
    augment: {copies: 6}    # rounds of varied copies and of new strings
  members:
    - family: fsmn          # see its own conf file for the other keys
      source: encoder       # or feats, for the cepstra
      weight: 1             # of its scores
      targets: states       # those of an HMM's alignment, so that all members keep the same time
      states-a-unit: 3      # neighbouring states that share an output
      prior-scale: 0.2      # power of an output's frequency that its probability is divided by
      layers: 2             # hidden layers with a memory block
      hidden: 192           # units a layer
      back: 4               # taps into the past
      ahead: 4              # taps into the future
      stack: 1              # frames joined into one step
      chunk: 3000           # frames; strings stay whole
      epochs: 6             # passes over the data
      min-updates: 600      # mini-batches; a small set gets more epochs, to reach this
      max-epochs: 40        # but no more than these
      batch-size: 16        # utterances
    - family: hmm           # see its own conf file for the other keys
      source: encoder       # or feats, for the cepstra
      weight: 0.05          # of its scores
      components: 2         # diagonal Gaussians a state, at most
      iterations: 3         # of EM within each state
      lda: 64               # dimensions that the frames are projected to

# With --task keyword, these are laid over the first settings.
keyword:
  threshold: -0.31          # for <unk>, at the lowest; hours of talk hold nearer misses than a list of words
  encoder:
    context: 0              # s; in running speech, other words lie there
    augment:
      copies: 20            # varied copies of each take
      noise: 0.85           # share of the copies
      min-snr: 3            # dB
      max-snr: 25           # dB
