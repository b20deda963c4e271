# SMQ on 12 cepstra. local/results.py varies size, rank and splits to get VQ and MQ.
family: codebook    # see conf/smq.yaml at the top level for the other keys
size: 256           # codewords a speaker and part
rank: 6             # frames a codeword
splits: [4, 8]      # low is c1-c4, middle c5-c8, high c9-c12
held-out: 0         # closed-set tests need no threshold
features:
  endpoints: false  # every frame counts
  first-cep: 1      # c0 is loudness
  cmvn: none        # the mean spectrum is much of what tells voices apart
  deltas: 0         # the paper has none
