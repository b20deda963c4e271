"""Slurm, macOS and the set-up script, against stand-ins."""

import os
import shutil
import sys
import tomllib
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, fails, ok
from packaging.requirements import Requirement

from smallvox import SmallvoxError
from smallvox.pipeline import jobs, slurm
from smallvox.pipeline.jobs import Runner

# The array waits until squeue's third call. Its jobs then run, leave the queue, and only after
# another call do their results show, as on NFS.
SBATCH = (
    """cp "$1" "$FAKE/script"; env >"$FAKE/env"; echo "Submitted batch job 7 on cluster far" """
)
SQUEUE = r"""
echo "$*" >>"$FAKE/asked"
case $(wc -l <"$FAKE/asked" | tr -d ' ') in
1) echo "Socket timed out" >&2; exit 1 ;;
2) [[ "$*" = *--all* && "$*" = *--clusters=far* ]] && printf 'CLUSTER: far\n7_0\n7_1\n' ;;
4) for task in $TASKS; do
     SLURM_JOB_ID=7 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=$task bash "$FAKE/script" &
   done >"$FAKE/output" 2>&1; wait ;;
esac
exit 0
"""
SRUN = """while [[ $1 = --* ]]; do [ "$1" = --output ] && shift; shift; done; exec "$@" """
JOBS = [partial(dict, number=np.array(number)) for number in range(3)]
inherited = []


def program(folder, name, text):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!{shutil.which('bash')}\n{text}\n")
    (folder / name).chmod(0o755)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    programs = {"sbatch": SBATCH, "squeue": SQUEUE, "srun": SRUN, "scancel": 'touch "$FAKE/cancel"'}
    for name, text in programs.items():
        program(tmp_path / "bin", name, text)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    for name, value in {"FAKE": tmp_path, "SLURM_MEM_PER_CPU": 1, "SLURM_CONF": "mine"}.items():
        monkeypatch.setenv(name, str(value))
    for name, value in {"DISK_POLL": 0.01, "FIRST_QUEUE_POLL": 0.02, "NFS_DELAY": 1}.items():
        monkeypatch.setattr(slurm, name, value, raising=False)
    (tmp_path / "slurm.yaml").write_text(
        "options: [partition=hidden, --account=lab, mem=9G, -M far, requeue]\n"
    )
    return Runner(2, tmp_path / "slurm.yaml").keeping(tmp_path, "test")


def test_slurm_outlasts_a_failed_squeue_and_a_slow_disk(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("TASKS", "0 1")
    assert [result["number"] for result in cluster(JOBS)] == [0, 1, 2]
    assert not (tmp_path / "cancel").exists()
    script, env = (tmp_path / "script").read_text(), (tmp_path / "env").read_text()
    for option in ("partition=hidden", "account=lab", "mem=9G", "clusters=far", "signal=USR2@0"):
        assert f"#SBATCH --{option}\n" in script
    assert "SLURM_MEM_PER_CPU" not in env and "SLURM_CONF=mine" in env
    assert all("--all" in line and "=far" in line for line in (tmp_path / "asked").open())


def test_slurm_names_only_the_job_that_died(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("TASKS", "0")
    with pytest.raises(SmallvoxError, match=r"^Slurm job 7_1 failed or was killed; see .*7_1"):
        cluster(JOBS)
    assert len((tmp_path / "asked").read_text().splitlines()) < 15  # it asks ever less often


def what_was_inherited(number):
    return {"seen": np.array([number, len(inherited)])}


def test_on_macos_workers_start_afresh(monkeypatch):
    monkeypatch.setattr(jobs, "sys", SimpleNamespace(platform="darwin"), raising=False)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "1")
    monkeypatch.setitem(globals(), "inherited", ["only a forked worker has this"])
    results = Runner(2)([partial(what_was_inherited, number) for number in range(3)])
    assert [result["seen"].tolist() for result in results] == [[0, 0], [1, 0], [2, 0]]


def test_the_pins_suit_the_package():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = dict(line.lower().split()[0].split("==") for line in lines if line[:1].isalpha())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for need in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["train"]
    ):
        assert pins[need.name] in need.specifier


@pytest.fixture
def checkout(tmp_path):
    """One whose environment is made, and has no packages yet."""
    for name in ("utils/setup_env.sh", "src/smallvox/__init__.py", "requirements.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/.home").write_text(f"{tmp_path.resolve()}\n")
    return tmp_path


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("", "no wheel of numpy==9"),
        ("WARNING: Retrying (Retry(total=4)) after NewConnectionError", "can't be reached"),
    ],
)
def test_a_failed_set_up_names_its_cause(checkout, said, cause):
    pip = f"echo '{said}'; echo 'ERROR: No matching distribution found for numpy==9'; exit 1"
    program(
        checkout / ".venv/bin", "python3", f'[[ "$*" = *"--only-binary :all:"* ]] || exit 0\n{pip}'
    )
    assert cause in fails(checkout / "utils/setup_env.sh")


def test_set_up_needs_venv_but_no_flock(checkout):
    program(checkout / ".venv/bin", "python3", "")
    for name in ("python3", "python3.14", "python3.15"):
        program(checkout / "bin", name, f'exec "{sys.executable}" "$@"')
    env = os.environ | {"PATH": f"{checkout}/bin:{os.environ['PATH']}", "PYTHONPATH": str(checkout)}
    (checkout / "ensurepip.py").write_text("raise ImportError")
    assert "apt install python3-venv" in fails(checkout / "utils/setup_env.sh", env=env)
    (checkout / "ensurepip.py").unlink()
    (checkout / "sitecustomize.py").write_text(
        "import fcntl\ndef flock(*_): raise OSError(37, 'No locks available')\nfcntl.flock = flock"
    )
    ok(checkout / "utils/setup_env.sh", env=env)
    assert (checkout / ".venv/.installed-requirements.txt").exists()


def test_an_environment_of_too_old_a_python_is_made_again(checkout):
    (checkout / "requirements.txt").write_text("")
    old = checkout / "old"
    program(old, "sitecustomize.py", "import sys; sys.version_info = (3, 11)")
    program(checkout / ".venv/bin", "python3", f'PYTHONPATH="{old}" exec "{sys.executable}" "$@"')
    ok(checkout / "utils/setup_env.sh")
    assert (checkout / ".venv/pyvenv.cfg").exists()
