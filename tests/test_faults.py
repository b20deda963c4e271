import functools
import hashlib
import http.server
import os
import resource
import signal
import struct
import tarfile
import threading
import time

import numpy as np
import pytest
import soundfile
from faults import VICTIMS, kill_often
from helpers import fails, small_corpus

from smallvox import SmallvoxError
from smallvox.data.download import download
from smallvox.files import atomic, locked
from smallvox.pipeline.jobs import Runner


@pytest.fixture(scope="module")
def victim(tmp_path_factory):
    kill_often([run := VICTIMS["words"](tmp_path_factory.mktemp("victim"))], 7)
    return run


@pytest.mark.parametrize("name", ["sweep", "enroll"])
def test_a_killed_sweep_or_enrolment_ends_alike_when_rerun(tmp_path, name):
    kill_often([victim := VICTIMS[name](tmp_path)], 2)
    assert victim.results() == victim.expected != []


def limited(kind, most):
    return functools.partial(resource.setrlimit, kind, (most, most))


@pytest.mark.parametrize(
    ("stage", "room"), [(0, 100), (1, 4000), (2, 500), (3, 4000), (4, 60), (5, 60), (6, 2000)]
)
def test_after_kills_a_disk_that_takes_no_more_loses_nothing_either(victim, stage, room):
    said = fails(
        "run.sh", *victim.options, "--stage", stage, preexec_fn=limited(resource.RLIMIT_FSIZE, room)
    )
    assert "File too large" in said
    victim.check(stage)
    assert not list(victim.work.rglob("*.partial"))


def test_a_second_run_is_refused(victim):
    with victim.start(3) as first:
        while b"Stage 3" not in first.stdout.readline():
            assert first.poll() is None
        os.killpg(first.pid, signal.SIGSTOP)
        try:
            said = fails("run.sh", *victim.options)
        finally:
            os.killpg(first.pid, signal.SIGCONT)
        assert "another run" in said
        assert first.wait() == 0
    with locked(victim.work / "data/train"):
        assert "another step" in fails("steps/make_mfcc.py", victim.work / "data/train")


def job(folder, number):
    with open(folder / f"ran{number}", "a") as marks:
        marks.write("x")
    if (folder / f"die{number}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    return {"number": np.array(number)}


def test_a_killed_job_is_reported_and_a_rerun_does_only_what_is_missing(tmp_path):
    runner, jobs = (
        Runner(2).keeping(tmp_path, "test"),
        [functools.partial(job, tmp_path, n) for n in range(6)],
    )
    (tmp_path / "die5").touch()
    with pytest.raises(SmallvoxError, match="killed"):
        runner(jobs)
    (tmp_path / "die5").unlink()
    assert [result["number"] for result in runner(jobs)] == list(range(6))
    assert sum(len((tmp_path / f"ran{n}").read_text()) for n in range(6)) <= 8


def write_slowly(folder):
    with atomic(folder / "slow"):
        time.sleep(60)


def fail_meanwhile(folder):
    while not any(folder.iterdir()):
        time.sleep(0.01)
    raise SmallvoxError("no room")


def test_a_job_that_is_stopped_for_anothers_failure_leaves_no_file(tmp_path):
    with pytest.raises(SmallvoxError, match="no room"):
        Runner(2)([functools.partial(job, tmp_path) for job in (fail_meanwhile, write_slowly)])
    assert not list(tmp_path.iterdir())


def sparse(path, head, size):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(head)
    os.truncate(path, size)
    return path


def test_input_past_a_limit_is_refused_under_a_memory_cap(trained, tmp_path):
    def refused(*command):
        return fails(*command, preexec_fn=limited(resource.RLIMIT_AS, 1 << 30), timeout=30)

    model = trained / "exp/gmm"
    header = (
        b"RIFF\0\0\0\0WAVEfmt "
        + struct.pack("<IHHIIHH", 16, 1, 1, 8000, 16000, 2, 16)
        + b"data\xff\xff\xff\xff"
    )
    assert "24 hours" in refused(
        "smallvox", "recognize", model, sparse(tmp_path / "a.wav", header, 3 << 30)
    )
    assert "256 MB" in refused(
        "utils/validate_data_dir.py", sparse(tmp_path / "t/wav.scp", b"a", 3 << 30).parent
    )
    ark = sparse(tmp_path / "m/ark", b"\0BFM " + struct.pack("<bibi", 4, 1 << 20, 4, 1000), 5 << 30)
    (tmp_path / "m/feats.scp").write_text(f"a {ark}:0\n")
    assert "size limit" in refused("utils/validate_data_dir.py", tmp_path / "m")
    for text, message in {
        "a: " + "[" * 999 + "]" * 999: "nest",
        "a: &a [1]\nb: [*a, *a]": "aliases",
        "#" * (2 << 20): "1 MB",
    }.items():
        (tmp_path / "c.yaml").write_text(text)
        assert message in refused(
            "steps/train.py", "--config", tmp_path / "c.yaml", tmp_path, tmp_path
        )
    sparse(tmp_path / "big" / next(model.glob("*.npz")).name, b"", 3 << 30)
    (tmp_path / "big/model.yaml").write_bytes((model / "model.yaml").read_bytes())
    assert "2048 MB" in refused("smallvox", "info", tmp_path / "big")


@pytest.fixture
def served(tmp_path):
    """A corpus archive on loopback: its address, and the digest of its audio."""
    folder = small_corpus(tmp_path / "corpus")
    with tarfile.open(tmp_path / "whole.tar.gz", "w:gz") as tar:
        tar.add(folder, "top")
    (tmp_path / "cut.tar.gz").write_bytes((tmp_path / "whole.tar.gz").read_bytes()[:20_000])
    audio = b"".join(
        soundfile.read(path, dtype="int16")[0].tobytes() for path in sorted(folder.glob("*/*"))
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", hashlib.sha256(audio).hexdigest(), server
        server.shutdown()


def test_downloads(served, tmp_path):
    (address, sha256, server), target = served, tmp_path / "downloads/corpus"
    for name, expected, message in (
        ("cut", sha256, "ended"),
        ("gone", sha256, "404"),
        ("whole", "0", "checksum"),
    ):
        with pytest.raises(SmallvoxError, match=f"{message}.*--corpus DIR"):
            download(f"{address}/{name}.tar.gz", target, expected, list)
        assert not target.exists()
    download(f"{address}/whole.tar.gz", target, sha256, list)
    assert len(list(target.glob("top/*/*.wav"))) == 18
    server.shutdown()
    server.server_close()
    download(f"{address}/whole.tar.gz", target, sha256, list)
    with pytest.raises(SmallvoxError, match=r"no connection.*--corpus DIR"):
        download(f"{address}/whole.tar.gz", tmp_path / "other", sha256, list)
