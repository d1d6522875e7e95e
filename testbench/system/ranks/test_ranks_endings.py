"""How a run on ranks ends when something goes wrong, and what it leaves in its folder."""

import os
import resource
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from batch_helpers import ENDLESS, SMALL, await_that, runs_in, started
from conftest import Run, pair
from rank_helpers import MPIRUN, assert_same_files, assert_split, leaf_spine, record
from test_driver import driver


def process_of_rank(qedsim, number):
    [found] = [pid for pid in runs_in(qedsim.folder) if f"OMPI_COMM_WORLD_RANK={number}".encode()
               in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")]
    return found


@contextmanager
def endless(qedsim, ranks=3):
    """Gives qedsim's process once frames are flowing. In the end, no process may be left."""
    out = qedsim.folder / "out"
    capture = out / "b.nic0.pcap"
    try:
        with started(qedsim, "run", qedsim.write(ENDLESS), "--pcap", "--ranks", ranks,
                     "--out", out) as process:
            await_that(lambda: capture.exists() and capture.stat().st_size > 200_000)
            yield process, out
        await_that(lambda: not runs_in(qedsim.folder))
    finally:
        for pid in runs_in(qedsim.folder):
            os.kill(pid, signal.SIGKILL)


def ended(process, out):
    """Waits for the process, whose output and errors go to one pipe."""
    text = process.communicate(timeout=120)[0]
    return Run(subprocess.CompletedProcess([], process.returncode, text, text), out)


def assert_complete_until_its_end(qedsim, run, ending):
    """Each rank's capture has all that one process captures until that time."""
    assert run.load["status"] == ending
    end = run.results["sim_time_ns"] - 1  # It has been rounded, perhaps up.
    stopped = qedsim.run(ENDLESS, "--pcap", "--set", f"stop={end}ns", status=1)
    for name in "a.nic0.pcap", "b.nic0.pcap":
        assert (run.folder / name).read_bytes().startswith((stopped.folder / name).read_bytes())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "term"])
def test_an_interrupt_stops_all_ranks_and_the_outputs_are_written(qedsim, number):
    with endless(qedsim) as (process, out):
        os.killpg(process.pid, number)
        run = ended(process, out)
        assert run.status == 130 and runs_in(qedsim.folder) == [], run.stderr
    assert_split(run, 3)
    assert run.load["messages"] > 0
    assert_complete_until_its_end(qedsim, run, "interrupted")


def test_the_wall_limit_stops_all_ranks(qedsim):
    run = qedsim.run(ENDLESS, "--pcap", "--ranks", 2, "--wall-limit", "200ms", status=1)
    assert_split(run, 2)
    assert_complete_until_its_end(qedsim, run, "wall_limit")


def test_sigusr1_to_the_users_mpirun_stops_the_run(qedsim):
    out = qedsim.folder / "out"
    words = (*MPIRUN, "--mca", "btl", "self,vader", "-n", "2", qedsim.program, "run",
             qedsim.write(ENDLESS), "--ranks", "mpi", "--out", out, "--wall-limit", "300s")
    with subprocess.Popen(words, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        await_that((out / "scenario.yaml").exists)
        process.send_signal(signal.SIGUSR1)
        run = ended(process, out)
    assert (run.status, run.load["status"]) == (130, "interrupted")


@pytest.mark.parametrize("victim", [0, 2, "mpirun"])
def test_a_process_that_is_killed_ends_them_all(qedsim, monkeypatch, victim):
    for name in "TMPDIR", "OMPI_MCA_btl_vader_backing_directory":
        monkeypatch.setenv(name, str(qedsim.folder))  # A killed mpirun leaves its files there.
    with endless(qedsim) as (process, out):
        pids = {rank: process_of_rank(qedsim, rank) for rank in range(3)}
        [pids["mpirun"]] = set(runs_in(qedsim.folder)) - {process.pid, *pids.values()}
        os.kill(pids[victim], signal.SIGKILL)
        run = ended(process, out)
        assert [name for name, pid in pids.items() if Path(f"/proc/{pid}").exists()] == []
    assert run.status == 3 and "a rank or mpirun was ended by a signal: Killed" in run.stderr
    assert not (out / "results.json").exists()
    # The next run knows that what is left in the folder is not the user's.
    assert qedsim("run", qedsim.write(SMALL), "--out", out).returncode == 0
    assert sorted(path.name for path in out.iterdir()) \
        == ["load.flows.csv", "results.json", "run.json", "scenario.yaml"]


def test_no_rank_outlives_a_qedsim_that_is_killed(qedsim):
    with endless(qedsim) as (process, _):
        assert process_of_rank(qedsim, 2) != process.pid
        process.kill()


@pytest.mark.parametrize("body, status", [("*(volatile int*)8 = 0;", "crashed"),
                                          ("exit(3);", "exited")], ids=["crash", "exit"])
def test_a_driver_on_the_last_rank_ends_only_its_workload(qedsim, body, status):
    run = qedsim.run(driver(qedsim, body, host="b"), "--ranks", 2, status=1)
    assert_split(run, 2)
    assert run.load["status"] == status


@pytest.mark.parametrize("status", [0, 1])
def test_a_rank_that_exits_before_its_time_has_died(qedsim, status):
    """A driver's _Exit is not caught. Its status must not be taken for the run's."""
    run = qedsim.run(driver(qedsim, f"_Exit({status});", host="b"), "--ranks", 2, status=3)
    assert not (run.folder / "results.json").exists()
    await_that(lambda: not runs_in(qedsim.folder))


@pytest.mark.parametrize("options", [
    ["--log", "h5.nic0.responser=debug"], ["--log", "h5.nic0.qp#=debug"],
    ["--vcd-scope", "h5.nic0.responser"], ["--wall-limit", "soon"],
    ["--set", "expect=[hosts.h5.nic0.responder.pakets > 0]"],
    ["--set", "faults=[{link: [h5, tor0], action: drop}]"],
    ["--set", "faults=[{host: h5.nic1, ramrod: create_qp, action: fail}]"],
], ids=lambda options: options[1])
def test_bad_input_gets_the_one_message_of_one_process(qedsim, options):
    alone, split = (qedsim.run(leaf_spine(), *options, "--ranks", count, status=2)
                    for count in (1, 2))
    assert split.stderr == alone.stderr != "" and not split.folder.exists()


def test_an_error_that_only_the_last_rank_meets(qedsim):
    """It alone loads the driver."""
    scenario = driver(qedsim, "absent();", "void absent(void);", host="b")
    alone, split = (qedsim.run(scenario, "--ranks", count, status=2) for count in (1, 2))
    assert split.stderr == alone.stderr and "absent" in split.stderr


def test_a_file_that_only_the_last_rank_cannot_write(qedsim):
    """The limit on a file's size is set once MPI has made its own files."""
    with endless(qedsim, ranks=2) as (process, out):
        resource.prlimit(process_of_rank(qedsim, 1), resource.RLIMIT_FSIZE, (100_000, 100_000))
        run = ended(process, out)
    assert run.status == 2 and run.stderr.count("b.nic0.pcap") == 1, run.stderr
    assert not (out / "results.json").exists()


def test_a_folder_is_used_again_on_any_number_of_ranks(qedsim):
    source = qedsim.random_file(5000)
    scenario = qedsim.write(pair(size=1000, source_file=source.name, sink_file="in/copy"))
    reference, out = qedsim.run(scenario, "--pcap"), qedsim.folder / "again"

    def run(*options):
        done = Run(qedsim("run", scenario, "--out", out, *options), out)
        assert (done.status, done.stderr) == (0, "")
        return done

    for count in 2, 3, 1, 2:
        again = run("--pcap", "--ranks", count)
        assert_same_files(again, reference)
        listed, expected = ({**record(one)["files"], "run.json": ""} for one in (again, reference))
        assert listed == expected and {"b.nic0.pcap", "in/copy"} < set(listed)
    run("--ranks", 2)
    assert list(out.glob("*.pcap")) == []


def test_the_users_file_in_the_place_of_the_last_ranks_is_kept(qedsim):
    (qedsim.folder / "out1").mkdir()
    qedsim.write("mine", "out1/b.nic0.pcap")
    run = qedsim.run(SMALL, "--pcap", "--ranks", 3)
    assert {path.name: path.read_text() for path in run.folder.glob("*~")} \
        == {"b.nic0.pcap.~1~": "mine"}
    assert run.stderr.count("b.nic0.pcap.~1~") == 1


def test_a_folder_that_ranks_are_writing_to_is_refused(qedsim):
    with endless(qedsim, ranks=2) as (_, out):
        second = qedsim("run", qedsim.write(SMALL, "other.yaml"), "--ranks", 2, "--out", out)
    assert second.returncode == 2 and second.stderr.count("another run is writing") == 1


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_summary_that_cannot_be_printed_exits_2(qedsim, redirection):
    done = subprocess.run(["sh", "-c", f'"$0" run one-write --ranks 2 {redirection}',
                           qedsim.program], cwd=qedsim.folder, text=True, capture_output=True,
                          timeout=600, check=False)
    assert done.returncode == 2 and "standard output" in done.stderr, done.stderr
