# The lab's features: Kaldi's defaults, but for these.
sample-frequency: 8000  # Hz
use-energy: false       # keep c0
