"""Ranks, on a real Slurm."""

import json
import subprocess

import pytest
from batch_helpers import SMALL, rows_of
from conftest import Run
from slurm_node import slurm_node


@pytest.fixture(scope="module", autouse=True)
def slurm():
    with slurm_node() as configuration, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(configuration))
        yield


def under_srun(qedsim, plugin):
    out = qedsim.folder / plugin
    return Run(subprocess.run(
        ["srun", f"--mpi={plugin}", "-n", "2", qedsim.program, "run", "hello", "--pcap", "--ranks",
         "mpi", "--out", out], text=True, capture_output=True, timeout=300, check=False), out)


def ranks_of(folder):
    return json.loads((folder / "run.json").read_text())["ranks"]


def test_srun_starts_ranks_that_give_the_outputs_of_one(qedsim):
    run = under_srun(qedsim, "pmix")
    assert run.status == 0 and ranks_of(run.folder) == 2, run.stderr
    assert run.outputs() == qedsim.run("hello", "--pcap").outputs()


def test_srun_without_pmix_is_told_what_to_add(qedsim):
    run = under_srun(qedsim, "none")
    assert run.status == 2 and "--mpi=pmix" in run.stderr and not run.folder.exists()


def test_each_task_of_a_sweep_starts_its_own_ranks(qedsim):
    words = ("sweep", qedsim.write(SMALL), "--vary", "workloads.load.count=1,2")
    there = qedsim(*words, "--slurm", "--ranks", 2, "--out", "there")
    assert there.returncode == qedsim(*words, "--out", "here").returncode == 0, there.stdout
    assert rows_of(qedsim.folder / "there") == rows_of(qedsim.folder / "here")
    assert [ranks_of(run.parent) for run in qedsim.folder.glob("there/**/run.json")] == [2, 2]
