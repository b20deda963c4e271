# Features, under the option names of Kaldi's compute-mfcc-feats. A key that is left out takes
# Kaldi's default, except for sample-frequency and dither.

feature-type: mfcc             # mfcc; fbank, of which a model uses every bin; or lpcc for LPC cepstra
sample-frequency: 0            # Hz; 0 is the training audio's usual rate, 16000 at most
frame-length: 25               # ms
frame-shift: 10                # ms
frame-length-samples: 0        # samples; above 0, this replaces frame-length
frame-shift-samples: 0         # samples; above 0, this replaces frame-shift
snip-edges: true               # false reflects the ends, to give one frame for each shift
dither: 0                      # 16-bit steps of added noise, seeded by the utterance
remove-dc-offset: true         # subtract each frame's mean
preemphasis-coefficient: 0.97  # p in x[n] - p x[n-1]
window-type: povey             # povey, hamming, hanning, sine, blackman or rectangular
round-to-power-of-two: true    # pad each frame with zeros for the FFT
num-mel-bins: 40               # triangular filters
low-freq: 20                   # Hz
high-freq: 0                   # Hz; 0 or less counts down from half the sample rate
num-ceps: 40                   # cepstra stored, c0 included; each model uses those it needs
cepstral-lifter: 22            # cepstra; evens out their sizes, and 0 turns that off
use-energy: false              # true replaces c0 with the frame's log energy
add-pitch: false               # true adds periodicity and log pitch, for every model; it needs librosa

# These matter only along with another setting:
# raw-energy: true             # with use-energy: measure before pre-emphasis and the window
# energy-floor: 0              # with use-energy: the least energy, in squared 16-bit steps
# blackman-coeff: 0.42         # with the blackman window: its constant term
# lpc-order: 12                # with lpcc: poles of the predictor
