# The same with an overlap of 128 samples, which the paper may have meant.
frame-length-samples: 256      # samples
frame-shift-samples: 128       # samples
preemphasis-coefficient: 0.96  # p in x[n] - p x[n-1]
window-type: hamming           # the paper's
num-mel-bins: 24               # the paper doesn't say
num-ceps: 20                   # c0 to c19
use-energy: false              # keep c0
