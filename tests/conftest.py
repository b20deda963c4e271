import fcntl
import os
import re
import shutil

import pytest
import soundfile
from helpers import BANK, MODELS, ROOT, ok, shortened, table
from hypothesis import settings
from whisper_stand_in import save_random_whisper

from smallvox.data.tables import write_table

SHORT_TRAINING = {"min-updates": 120, "epochs": 2, "copies": 1, "size": 16, "cohort": 10}
SMALL_NETWORK = {"layers": 2, "hidden": 64, "projection": 32}

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
settings.load_profile("seeded")


def made_once(tmp_path_factory, name, make):
    """A folder that the first of pytest's workers to need it makes, and all of them share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with open(folder.with_name(f"{name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            make(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def short_bank(tmp_path_factory):
    """A twelfth of the bank, as every training reads it. Tests of <unk> ask for WHOLE_BANK."""

    def make(folder):
        folder.mkdir()
        segments, ends = table(BANK / "segments"), {}
        kept = [key for key in segments if int(key[-3:]) < (60 if "words" in key else 12)]
        for key in kept:
            recording, _, ends[recording] = segments[key].split()
        for recording, end in ends.items():
            sound, rate = soundfile.read(BANK / f"{recording}.ogg")
            soundfile.write(folder / f"{recording}.wav", sound[: round(float(end) * rate)], rate)
        write_table(folder / "wav.scp", {recording: f"{recording}.wav" for recording in ends})
        for name, rows in (("segments", segments), ("text", table(BANK / "text"))):
            write_table(folder / name, {key: rows[key] for key in kept})

    os.environ["SMALLVOX_BANK"] = str(made_once(tmp_path_factory, "bank", make))


def with_small_networks(text):
    """Some networks leave their size to the defaults, but each has a min-updates."""
    text = re.sub(rf"(?m)^ *({'|'.join(SMALL_NETWORK)}): \d.*\n", "", text)
    lines = "".join(rf"\1{key}: {value}\n" for key, value in SMALL_NETWORK.items())
    return re.sub(r"(?m)^( *)min-updates:", lines + r"\g<0>", text)


@pytest.fixture(scope="session")
def conf(tmp_path_factory):
    """The shipped conf files, with small, brief trainings and random weights for the encoder."""

    def make(folder):
        shutil.copytree(ROOT / "conf", folder)
        whisper = save_random_whisper(folder.with_name("whisper"))
        for path in folder.iterdir():
            text = path.read_text().replace("name: openai/whisper-base", f"name: {whisper}")
            text = re.sub(r"threshold: -[\d.]+", "threshold: 0", text)  # suit Whisper's own weights
            path.write_text(shortened(with_small_networks(text), SHORT_TRAINING))

    return made_once(tmp_path_factory, "conf", make)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, conf):
    """A work directory with every model trained on the demo. Tests must not change it."""

    def make(work):
        ok("run.sh", "--conf-dir", conf, "--work-dir", work, "--models", " ".join(MODELS))

    return made_once(tmp_path_factory, "work, [1] 工作 JOB", make)


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")
