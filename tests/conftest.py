import re
import shutil

import pytest
from helpers import MODELS, ROOT, ok, shortened
from hypothesis import settings
from whisper_stand_in import save_random_whisper

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def conf(tmp_path_factory):
    """The shipped conf files, with training cut short and random weights for the encoder."""
    folder = shutil.copytree(ROOT / "conf", tmp_path_factory.mktemp("quick") / "conf")
    whisper = save_random_whisper(folder.with_name("whisper"))
    for path in folder.iterdir():
        text = path.read_text().replace("name: openai/whisper-base", f"name: {whisper}")
        text = re.sub(r"threshold: -[\d.]+", "threshold: 0", text)  # are for Whisper's own weights
        path.write_text(shortened(text, {"min-updates": 120, "epochs": 2, "copies": 1, "size": 16}))
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory, conf):
    """A work directory with every model trained on the demo. Tests must not change it."""
    work = tmp_path_factory.mktemp("trained") / "work, [1] 工作 JOB"
    ok("run.sh", "--conf-dir", conf, "--work-dir", work, "--models", " ".join(MODELS))
    return work


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")
