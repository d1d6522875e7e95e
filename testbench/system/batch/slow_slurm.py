"""sweep --slurm, on a real Slurm."""

import json
import os
import signal

import pytest
from batch_helpers import ENDLESS, HOSTILE, SMALL, await_that, rows_of, runs_in, started
from conftest import tool
from slurm_node import slurm_node

COUNT = "workloads.load.count"


@pytest.fixture(scope="module", autouse=True)
def slurm():
    with slurm_node() as configuration, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(configuration))
        yield


def queue():
    return tool("squeue", "--noheader", "--array", "--format=%i").split()


def statuses(qedsim):
    return [row["status"] for row in rows_of(qedsim.folder / "grid")]


def test_an_array_gives_the_table_that_one_machine_does_whatever_the_names(qedsim):
    name = f"{HOSTILE} %j \\ \n#SBATCH --partition=none"
    words = ("sweep", qedsim.write(SMALL, f"{name}.yaml"), "--vary", f"{COUNT}=1,2", "--seeds", 2,
             "--set", f"description={json.dumps(name)}", "--set", "expect=[seed == 1]")
    there, here = qedsim(*words, "--slurm"), qedsim(*words, "--out", "grid")
    assert there.returncode == here.returncode == 1, there.stdout + there.stderr
    assert "4 runs are Slurm job" in there.stdout and "expected seed == 1" in there.stdout
    assert rows_of(qedsim.folder / f"out/{name}-sweep") == rows_of(qedsim.folder / "grid")
    assert statuses(qedsim) == ["passed", "failed"] * 2
    assert not list(qedsim.folder.rglob("pwned"))


def test_a_run_that_ends_badly_says_why_and_loses_no_other(qedsim):
    process = qedsim("sweep", qedsim.write(SMALL), "--slurm", "--out", "grid", "--wall-limit", "2s",
                     "--vary", f"{COUNT},expect=1e12:[],1:[totals.dorps == 0],1:[]")
    assert process.returncode == 2 and "the nearest is 'drops'" in process.stdout
    assert statuses(qedsim) == ["wall_limit", "bad_input", "passed"]


def test_lockstep_reaches_the_tasks(qedsim):
    process = qedsim("sweep", qedsim.write(SMALL), "--slurm", "--out", "grid", "--rtl",
                     "qp_context", "--lockstep=transaction")
    assert process.returncode == 0, process.stdout + process.stderr
    [stored] = qedsim.folder.glob("grid/runs/*/*/scenario.yaml")
    assert "\nlockstep: transaction\n" in stored.read_text()


def test_a_task_that_slurm_ends_is_reported_as_killed(qedsim):
    with started(qedsim, "sweep", qedsim.write(ENDLESS), "--slurm", "--out", "grid") as process:
        await_that(lambda: list(qedsim.folder.glob("grid/runs/*/*/scenario.yaml")))
        tool("scancel", *queue())
        assert process.wait() == 1
    assert statuses(qedsim) == ["killed"]
    assert "CANCELLED" in (qedsim.folder / "grid/slurm/job.log").read_text()


def test_ctrl_c_cancels_the_job_and_keeps_what_is_done(qedsim):
    words = "sweep", qedsim.write(SMALL), "--slurm", "--out", "grid", "-j", 1, "--vary"
    with started(qedsim, *words, f"{COUNT}=1,1e12,3") as process:
        await_that(lambda: len(list(qedsim.folder.glob("grid/runs/*/*/scenario.yaml"))) == 2)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130
    assert statuses(qedsim) == ["passed", "not_run", "not_run"]
    await_that(lambda: not queue() and not runs_in(qedsim.folder))
    assert "1 of 2 runs are done already" in qedsim(*words, f"{COUNT}=1,3").stdout
    assert statuses(qedsim) == ["passed", "passed"]


def test_a_sweep_that_has_lost_its_terminal_finds_its_job_again(qedsim):
    words = ("sweep", qedsim.write(SMALL), "--slurm", "--slurm-option=--hold", "--out", "grid",
             "--seeds", 2)
    with started(qedsim, *words) as process:
        job = process.stdout.readline().split()[-1]
        os.killpg(process.pid, signal.SIGHUP)
        process.wait()
    with started(qedsim, *words) as process:
        assert "already at work" in process.stdout.readline()
        tool("scontrol", "release", job)
        assert process.wait() == 0 and "Slurm job" not in process.stdout.read()
    assert statuses(qedsim) == ["passed", "passed"]


def test_what_sbatch_refuses_is_bad_input(qedsim):
    process = qedsim("sweep", qedsim.write(SMALL), "--slurm", "--slurm-option=--partition=none")
    assert process.returncode == 2 and "invalid partition" in process.stderr
