num-mel-bins: 16
num-ceps: 13
use-energy: false
