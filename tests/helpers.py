import ctypes.util
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from smallvox.data.batch import Batch

ROOT = Path(__file__).resolve().parents[1]
DEMO = ROOT / "local" / "demo"
BANK = ROOT / "local" / "bank"
WHOLE_BANK = os.environ | {"SMALLVOX_BANK": ""}  # an environment
MODELS = ["gmm", "lbg", "ebcl", "mq", "smq", "dtw", "hmm", "fsmn", "best"]
needs_kaldi = pytest.mark.skipif(
    not shutil.which("compute-mfcc-feats"), reason="Kaldi isn't on PATH"
)
needs_portaudio = pytest.mark.skipif(
    sys.platform != "linux" or not ctypes.util.find_library("portaudio"), reason="no PortAudio"
)
needs_hub = pytest.mark.skipif("SMALLVOX_HUB" not in os.environ, reason="SMALLVOX_HUB isn't set")


def call(*words, **options):
    """Run a script of the checkout, the smallvox command or any other program."""
    first, *rest = map(str, words)
    if first == "smallvox":
        command = [sys.executable, "-m", "smallvox"]
    elif (ROOT / first).is_file():
        command = [*[sys.executable] * first.endswith(".py"), str(ROOT / first)]
    else:
        command = [first]
    options = {"encoding": "utf-8", "timeout": 280} | options
    return subprocess.run([*command, *rest], capture_output=True, check=False, **options)


def ok(*words, **options):
    done = call(*words, **options)
    assert done.returncode == 0, (done.stdout, done.stderr)
    return done.stdout


def fails(*words, **options):
    done = call(*words, **options)
    assert done.returncode != 0, done.stdout
    assert "Traceback" not in done.stderr, done.stderr
    return done.stderr


def corpus(name):
    if "SMALLVOX_CORPORA" not in os.environ:
        pytest.skip("SMALLVOX_CORPORA isn't set")
    return Path(os.environ["SMALLVOX_CORPORA"], name)


def shortened(conf_text, values):
    for key, value in values.items():
        conf_text = re.sub(rf"(?m)^(\s*{key}): \d+", rf"\1: {value}", conf_text)
    return conf_text


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def snapshot(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def table(path):
    return dict([*line.split(None, 1), ""][:2] for line in path.read_text("utf-8").splitlines())


def demo(word="seven", voice=1, take=1):
    return DEMO / word / f"synth{voice:02d}_{take}.flac"


def samples(*args):
    return soundfile.read(demo(*args))[0]


def small_corpus(folder, names=None, voices=(1, 2, 3)):
    """Demo words in a folder for each label. `names` gives each word its label."""
    for word, label in (names or {"one": "one", "six": "six", "zero": "zero"}).items():
        (folder / label).mkdir(parents=True)
        for voice in voices:
            for take in (1, 2):
                soundfile.write(
                    folder / label / f"{take}_{voice}.wav", samples(word, voice, take), 8000
                )
    return folder


def random_batch(rng, lengths, dim):
    return Batch.of([rng.normal(size=(length, dim)) for length in lengths])


def joined(parts, rng, noise=1e-4, pauses=(0.3, 1.0), rate=8000):
    """Words with pauses between, over noise, and the second at which each ends."""
    pieces, ends = [np.zeros(rate // 2)], []
    for part in parts:
        pieces += [part, np.zeros(int(rng.uniform(*pauses) * rate))]
        ends.append(sum(map(len, pieces[:-1])) / rate)
    sound = np.concatenate(pieces)
    return sound + rng.normal(0, noise, len(sound)), ends


def microphone(folder, sound):
    """An environment in which ALSA's only device hears this sound of 8 kHz, and then silence."""
    heard = soxr.resample(np.pad(sound, (0, 8000)), 8000, 44100).clip(-1, 1)  # PortAudio's default
    (32767 * heard).astype("<i2").tofile(folder / "heard.raw")
    device = f'type file slave.pcm {{ type null }} file /dev/null infile "{folder}/heard.raw"'
    (folder / "asound.conf").write_text(f"pcm.default {{ {device} }}\n")
    return os.environ | {"ALSA_CONFIG_PATH": str(folder / "asound.conf")}


def listen_for(count, *words, env):
    """The first labels of a smallvox command that listens, which Ctrl-C must then end quietly."""
    command = ["timeout", "100", sys.executable, "-m", "smallvox", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", env=env) as process:
        labels = [process.stdout.readline().split("\t")[3] for _ in range(count)]
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 0
    return labels
