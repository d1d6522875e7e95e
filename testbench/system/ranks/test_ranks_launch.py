"""How ranks are started, and what is said when they cannot be."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from batch_helpers import HOSTILE, SMALL
from conftest import Run, pair
from fabric_helpers import verbs
from rank_helpers import (assert_ranks_agree, assert_same_files, assert_split, leaf_spine, printed,
                          record, under_mpirun)
from test_driver import driver, example

TIED_DRIVERS = ("qedsim: the hosts of driver workloads stay together on one rank, since they share "
                "what they publish\n")
WITH_PROGRAM = {**SMALL, "workloads": [
    *SMALL["workloads"], {"name": "tool", "kind": "program", "host": "b", "command": ["true"]}]}


@pytest.fixture
def broken_mpi(monkeypatch):
    """MPI_Init fails, since it is told to use a component that does not exist."""
    monkeypatch.setenv("OMPI_MCA_coll", "absent")


def test_one_rank_never_starts_mpi(qedsim, broken_mpi):
    for options in [], ["--ranks", 1]:
        found = record(qedsim.run(SMALL, *options))
        assert found["ranks"] == 1 and found["wall_s"] > 0
        assert "by_rank" not in found and "exchanges" not in found
    assert "mpirun" in qedsim.run(SMALL, "--ranks", 2, status=3).stderr


def test_a_program_keeps_the_run_on_one_rank(qedsim, broken_mpi):
    run = qedsim.run(WITH_PROGRAM, "--ranks", 3)
    assert re.fullmatch("qedsim: the program workload 'tool' .* the run has one rank\n", run.stderr)
    assert record(run)["ranks"] == 1
    assert_same_files(run, qedsim.run(WITH_PROGRAM))


def test_a_live_peer_keeps_the_run_on_one_rank(qedsim, broken_mpi):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(qedsim.folder / "wire"))
        listener.listen()
        run = qedsim.run({**SMALL, "hosts": [*SMALL["hosts"], {"name": "c", "socket": "wire"}]},
                         "--ranks", 2)
    assert re.search("'c' is a live peer.* the run has one rank", run.stderr)
    assert record(run)["ranks"] == 1


def test_the_hosts_of_one_driver_workload_stay_together(qedsim):
    scenario = driver(qedsim, "qedsim_count_message(h, 5);", host="pair")
    scenario["hosts"] = [{"name": "pair", "count": 2}, *scenario["hosts"]]
    scenario["workloads"].append(verbs("other", "a", "b"))
    run = qedsim.run(scenario, "--ranks", 4)
    assert run.stderr == TIED_DRIVERS
    assert [rank["hosts"] for rank in record(run)["by_rank"]] == [2, 1, 1, 0]
    assert_same_files(run, qedsim.run(scenario))


def test_two_driver_workloads_stay_together_and_find_what_the_other_publishes(qedsim):
    options = ("--pcap", "--log", "*.driver=info",
               "--set", "hosts=[{name: a}, {name: c}, {name: b}]")
    run, reference = (qedsim.run(example(qedsim), *options, "--ranks", count) for count in (3, 1))
    assert [rank["hosts"] for rank in record(run)["by_rank"]] == [2, 1, 0]
    assert_same_files(run, reference)
    assert run.stderr == TIED_DRIVERS + reference.stderr and "'hello from b'" in run.stderr


def test_more_ranks_than_hosts_and_switches(qedsim):
    direct = pair(top={"fabric": {"topology": "direct"}})
    run = assert_ranks_agree(qedsim, direct, "--pcap", "--vcd", "--report", "--series", "1us",
                             "--timeline", "--digest", ranks=[4])
    assert run.stderr.count("for only 2 of the 4 ranks; the others are idle") == 1


def test_run_json_sums_up_the_ranks(qedsim):
    found = record(qedsim.run(leaf_spine(), "--ranks", 3))
    ranks = found["by_rank"]
    assert [rank["hosts"] for rank in ranks] == [2, 2, 2]
    assert sorted(rank["switches"] for rank in ranks) == [1, 2, 2]
    assert found["cpu_s"] == pytest.approx(sum(rank["cpu_s"] for rank in ranks))
    assert found["peak_rss_bytes"] == max(rank["peak_rss_bytes"] for rank in ranks)
    assert all(rank["sent_bytes"] > 0 and rank["exchange_s"] > 0 for rank in ranks)


@pytest.mark.parametrize("value", ["0", "-1", "4097", "2.5", "two", "2 ", "MPI", "", "4294967298"])
def test_a_bad_number_of_ranks(qedsim, value):
    run = qedsim.run(SMALL, "--ranks", value, status=2)
    assert "expected a number from 1 to 4096, or 'mpi'" in run.stderr and not run.folder.exists()


def test_ranks_mpi_needs_a_launcher(qedsim):
    assert "no launcher has started" in qedsim.run(SMALL, "--ranks", "mpi", status=2).stderr


def test_a_scenario_from_a_pipe_is_refused(qedsim):
    process = subprocess.run([qedsim.program, "run", "/dev/stdin", "--ranks", "2"], text=True,
                             input=json.dumps(SMALL), cwd=qedsim.folder, capture_output=True)
    assert process.returncode == 2 and "'/dev/stdin', so it must be a file" in process.stderr


@pytest.mark.parametrize("word", [HOSTILE, "--mca"], ids=["hostile", "option-of-mpirun"])
def test_arguments_reach_the_ranks_as_they_are(qedsim, word):
    qedsim.write(SMALL, word)
    run = Run(qedsim("run", "--out", "out", "--ranks", 2, "--", word), qedsim.folder / "out")
    assert run.status == 0, run.stderr
    assert_split(run, 2)


def test_the_word_that_parts_mpiruns_programs_is_refused(qedsim):
    process = qedsim("run", "hello", "--out", ":", "--ranks", 2)
    assert process.returncode == 2 and "mpirun cannot pass on the word" in process.stderr


@pytest.mark.parametrize("expect, status", [("totals.drops == 0", 0), ("totals.drops > 0", 1)])
def test_under_mpirun(qedsim, expect, status):
    scenario = leaf_spine(expect=[expect])
    reference = qedsim.run(scenario, "--pcap", status=status)
    run = under_mpirun(qedsim, 3, scenario, "--pcap")
    assert run.status == status, run.stderr
    assert_split(run, 3)
    assert_same_files(run, reference)
    assert printed(run)[0] == printed(reference)[0]


@pytest.mark.parametrize("options, message", [
    (["--set", "workloads.load.sise=1"], "the nearest is 'size'"),
    (["--series", "often"], "--series"),
    (["--log", "b.nic0.responser=debug"], "the nearest is 'b.nic0.responder'")])
def test_bad_input_under_mpirun_is_said_once(qedsim, options, message):
    run = under_mpirun(qedsim, 2, SMALL, *options)
    assert (run.status, run.stderr.count(message)) == (2, 1), run.stderr


def test_a_number_of_ranks_under_mpirun_is_refused(qedsim):
    run = under_mpirun(qedsim, 2, SMALL, ranks=2)
    assert run.status == 2 and "say --ranks mpi" in run.stderr


@pytest.mark.parametrize("count, scenario", [(1, SMALL), (2, WITH_PROGRAM)], ids=["one", "program"])
def test_the_first_rank_may_run_alone_under_mpirun(qedsim, count, scenario):
    run = under_mpirun(qedsim, count, scenario)
    assert run.status == 0, run.stderr
    assert run.stderr.count("the run has one rank") == count - 1 and record(run)["ranks"] == 1
    assert_same_files(run, qedsim.run(scenario))


def test_two_ranks_in_two_network_namespaces_over_tcp(qedsim):
    there, back = 2_000_000, 1_000_000
    scenario = pair(size=there)
    scenario["workloads"].append(verbs("back", "b", "a", size=back))
    options, out = ("--pcap", "--series", "10us"), qedsim.folder / "split"
    words = ("unshare", "--map-root-user", "--net", "--uts", sys.executable, "-B",
             Path(__file__).with_name("two_machines.py"), "mpirun.openmpi", "--allow-run-as-root",
             "--bind-to", "none", "--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "-n", "2",
             qedsim.program, "run", qedsim.write(scenario), "--ranks", "mpi", "--out", out,
             *options)
    # Open MPI's folder in /tmp is named after the user, who here only seems to be root.
    run = Run(subprocess.run(words, cwd=qedsim.folder, text=True, capture_output=True, timeout=600,
                             env={**os.environ, "TMPDIR": str(qedsim.folder)}), out)
    assert run.status == 0, run.stderr
    assert_split(run, 2)
    assert_same_files(run, qedsim.run(scenario, *options))
    veth = json.loads((qedsim.folder / "veth.json").read_text())
    near, far = (rank["sent_bytes"] for rank in record(run)["by_rank"])
    assert veth["tx"] > near > there and veth["rx"] > far > back
