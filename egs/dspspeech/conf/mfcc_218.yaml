# The EBCL paper's front end, as printed: frames of 256 samples that overlap by 218.
frame-length-samples: 256      # samples
frame-shift-samples: 38        # samples
preemphasis-coefficient: 0.96  # p in x[n] - p x[n-1]
window-type: hamming           # the paper's
num-mel-bins: 24               # the paper doesn't say
num-ceps: 20                   # c0 to c19
use-energy: false              # keep c0
