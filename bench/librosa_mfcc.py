"""librosa's MFCCs for each file of a wav.scp, at Kaldi's sizes: librosa_mfcc.py SCP ARK."""

import sys

import kaldiio
import librosa
import soundfile

with open(sys.argv[1]) as lines, kaldiio.WriteHelper(f"ark:{sys.argv[2]}") as write:
    for key, path in (line.strip().split(None, 1) for line in lines):
        audio, rate = soundfile.read(path, dtype="float32")
        sizes = {"n_fft": rate * 32 // 1000, "win_length": rate // 40, "hop_length": rate // 100}
        write(
            key,
            librosa.feature.mfcc(y=audio, sr=rate, n_mfcc=13, n_mels=23, center=False, **sizes).T,
        )
