# Kaldi's 13 MFCCs. The models use c1 to c12.
use-energy: false  # keep c0
