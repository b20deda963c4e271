"""Recognition with only the packages of a plain install, and with nothing that Windows lacks."""

import sys
import tomllib

import soundfile
from helpers import ROOT, call, demo, ok, samples

PLAIN = """
import importlib.abc, os, signal, sys
KEPT = {"smallvox", "numpy", "yaml", "_yaml", "soundfile", "_soundfile", "_soundfile_data", "soxr",
        "cffi", "_cffi_backend", "pycparser", "typing_extensions", *sys.stdlib_module_names}
POSIX = {"fcntl", "termios", "resource", "pwd", "grp", "pty", "tty"}
class Absent(importlib.abc.MetaPathFinder):
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in KEPT - POSIX:
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent())
for name in POSIX: sys.modules.pop(name, None)
for name in "pread pwrite fork O_NONBLOCK sched_getaffinity getuid geteuid killpg mkfifo".split():
    delattr(os, name)
del signal.SIGPIPE, signal.SIGKILL, signal.SIGHUP
"""
COMMAND = "from smallvox.__main__ import main; main()"


def plain(*words, **options):
    return call(sys.executable, "-c", PLAIN + COMMAND, *words, **options)


def test_a_plain_install_has_four_packages():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [need.partition(">")[0] for need in needs] == ["numpy", "pyyaml", "soundfile", "soxr"]


def test_recognition_answers_alike(trained, tmp_path):
    for name, subtype in {
        "a.wav": "PCM_16",
        "b.wav": "FLOAT",
        "c.ogg": None,
        "d.aiff": None,
    }.items():
        soundfile.write(tmp_path / name, samples(), 11025, subtype)
    for model, *options in (["best"], ["gmm", "--split"], ["dtw", "--json"]):
        words = "recognize", trained / "exp" / model, *options, demo(), tmp_path
        assert plain(*words).stdout == ok("smallvox", *words) != ""
    with open(tmp_path / "a.wav", "rb") as piped:
        assert plain("recognize", "--stream", trained / "exp/hmm", stdin=piped).stdout.startswith(
            "-\t"
        )
    assert "labels:" in plain("info", trained / "exp/best").stdout
    assert not plain("enroll", trained / "exp/dtw", "x", demo(), "--out", tmp_path / "m").returncode


def test_what_needs_more_names_the_extra(trained, tmp_path):
    assert "'.[export]'" in plain("export", trained / "exp/fsmn", tmp_path / "m.onnx").stderr


def test_init_leaves_what_its_first_run_needs_to_set_itself_up(tmp_path):
    hidden = "import importlib.util; importlib.util.find_spec = lambda name: None\n"
    ok(sys.executable, "-c", hidden + COMMAND, "init", tmp_path / "d")
    assert not (tmp_path / "d/.venv").exists()
    assert (tmp_path / "d/requirements.txt").read_text() == (ROOT / "requirements.txt").read_text()
    assert (tmp_path / "d/src/smallvox/evaluation/templates/report.html").exists()
