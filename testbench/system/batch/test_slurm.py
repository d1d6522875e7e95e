"""sweep --slurm, on sites that the one-node Slurm of slow_slurm.py cannot play."""

import fcntl
import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from batch_helpers import SMALL, await_that, ranks_of_runs, rows_of, started
from conftest import ROOT


class Site:
    def __init__(self, folder):
        self.folder, self.job = folder, folder / "job.json"
        folder.mkdir()
        (folder / "calls").touch()
        mock = shlex.join([sys.executable, str(ROOT / "testbench/system/batch/mock_slurm.py")])
        for program in "sbatch", "squeue", "scancel":
            (folder / program).write_text(f'#!/bin/sh\nexec {mock} {program} "$@"\n')
            (folder / program).chmod(0o755)

    def calls(self, program):
        return (self.folder / "calls").read_text().split().count(program)

    def await_questions(self, process, count):
        wanted = self.calls("squeue") + count
        await_that(lambda: self.calls("squeue") >= wanted or process.poll() is not None)
        assert process.poll() is None, process.stdout.read()

    def run_job(self):
        job = json.loads(self.job.read_text())
        assert job["array"] == "0-0"
        subprocess.run(["sh", job["script"]], env={**os.environ, "SLURM_ARRAY_TASK_ID": "0"},
                       check=True)
        self.job.unlink()


@pytest.fixture
def site(qedsim, monkeypatch):
    made = Site(qedsim.folder / "site")
    monkeypatch.setenv("PATH", f"{made.folder}:{os.environ['PATH']}")
    monkeypatch.setenv("MOCK_SLURM", str(made.folder))
    for variable in "SQUEUE_PARTITION", "SCANCEL_PARTITION", "SBATCH_ARRAY_INX":
        monkeypatch.setenv(variable, "9")
    return made


@contextmanager
def sweep(qedsim, *options, ranks=1):
    with started(qedsim, "sweep", qedsim.write(SMALL), "--slurm", "--out", "grid", "--ranks", ranks,
                 *(f"--slurm-option={option}" for option in options)) as process:
        yield process
    # A child that the killed sweep had just forked shares its lock until it has become squeue.
    folder = os.open(qedsim.folder / "grid", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    os.close(folder)


def statuses(qedsim):
    return [row["status"] for row in rows_of(qedsim.folder / "grid")]


@pytest.mark.parametrize("option, job", [("--partition=hidden", "77"),
                                         ("--clusters=near,far", "77 on far")])
def test_a_job_that_a_plain_squeue_does_not_list_is_waited_for(qedsim, site, option, job):
    with sweep(qedsim, option) as process:
        assert process.stdout.readline() == f"1 runs are Slurm job {job}\n"
        site.await_questions(process, 4)
        site.run_job()
        assert process.wait() == 0
    assert statuses(qedsim) == ["passed"]


@pytest.mark.parametrize("ranks, options, cores", [(1, [], 1), (2, [], 2),
                                                   (2, ["--cpus-per-task=6"], 6)])
def test_a_task_gets_a_core_for_each_rank_unless_the_user_asks_otherwise(qedsim, site, ranks,
                                                                         options, cores):
    with sweep(qedsim, *options, ranks=ranks) as process:
        process.stdout.readline()
        assert json.loads(site.job.read_text())["cores"] == cores
        site.run_job()
        assert process.wait() == 0
    assert statuses(qedsim) == ["passed"] and ranks_of_runs(qedsim.folder / "grid") == [ranks]


def test_a_job_that_leaves_the_queue_without_a_result_is_killed(qedsim, site):
    with sweep(qedsim, "-Mfar") as process:
        process.stdout.readline()
        site.job.unlink()
        assert process.wait() == 1
    assert statuses(qedsim) == ["killed"]


def test_a_job_on_another_cluster_is_found_again_and_cancelled_there(qedsim, site, monkeypatch):
    monkeypatch.setenv("SBATCH_CLUSTERS", "far")
    with sweep(qedsim) as process:
        process.stdout.readline()
    monkeypatch.delenv("SBATCH_CLUSTERS")
    with sweep(qedsim) as process:
        assert "already at work" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert site.calls("sbatch") == 1 and not site.job.exists()


def test_a_silent_controller_ends_no_job_and_causes_no_second_one(qedsim, site):
    with sweep(qedsim) as process:
        process.stdout.readline()
    (site.folder / "silent").touch()
    with sweep(qedsim) as process:
        site.await_questions(process, 3)
        site.run_job()
        assert process.wait() == 0 and "does not answer" in process.stdout.read()
    assert site.calls("sbatch") == 1 and statuses(qedsim) == ["passed"]


def test_the_users_files_among_slurms_are_kept(qedsim, site):
    (qedsim.folder / "grid/slurm/ended1").mkdir(parents=True)
    for name in "job.sh", "runs.sh", "job.id", "ended1/0":
        qedsim.write("mine", f"grid/slurm/{name}")
    with sweep(qedsim) as process:
        await_that(site.job.exists)
        site.await_questions(process, 1)
        site.run_job()
        assert process.wait() == 0
    kept = [path.name for path in qedsim.folder.glob("grid/slurm/**/*")
            if path.is_file() and path.read_text() == "mine"]
    assert sorted(kept) == ["0", "job.id.~1~", "job.sh.~1~", "runs.sh.~1~"]
