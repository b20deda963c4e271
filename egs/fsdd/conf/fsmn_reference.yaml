# The reference setting: 39 features in, one memory of 10 taps back and 15 ahead, 50 units out.
family: fsmn    # see conf/fsmn.yaml at the top level for the other keys
layers: 1       # with a memory block
hidden: 50      # units
memory: vector  # taps
back: 10        # frames
ahead: 15       # frames
projection: 0   # the plain form
skip: false     # nor any skips
stack: 1        # frames a step
chunk: 50       # frames; a longer utterance is trained on in pieces
epochs: 8       # as in the rest of the table
