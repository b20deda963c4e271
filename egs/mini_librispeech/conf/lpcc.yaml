# LPC cepstra, the usual features in 1998. The models use c1 to c12.
feature-type: lpcc    # from linear prediction
lpc-order: 16         # poles: one for each kHz of the sample rate
window-type: hamming  # as was usual with LPC
use-energy: false     # keep c0
