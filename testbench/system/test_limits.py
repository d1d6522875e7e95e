"""Large input runs, or is refused in little memory. `./dev bench` measures how quickly."""

import json
import os
import re
import resource
import runpy
import subprocess

import pytest
from conftest import ROOT, SLOW, pair

BENCH = runpy.run_path(str(ROOT / "testbench/bench/oversized.py"))
# ASan reserves terabytes of address space, so it is given its own limit instead.
CAN_CAP = "QEDSIM_SANITIZED" not in os.environ
CASES = BENCH["oversized"]() | (BENCH["beyond_a_gibibyte"]() if CAN_CAP else {})


def capped(qedsim, command, scenario, mebibytes=1024, options=()):
    def cap_memory():
        if CAN_CAP:
            resource.setrlimit(resource.RLIMIT_AS, (mebibytes * 2**20,) * 2)

    for name, text in BENCH["FILES"].items():
        qedsim.write(text, name)
    return subprocess.run([qedsim.program, command, qedsim.write(scenario), *options],
                          cwd=qedsim.folder,
                          env={**os.environ, "ASAN_OPTIONS": "hard_rss_limit_mb=1024"}, text=True,
                          capture_output=True, preexec_fn=cap_memory, check=False)


@pytest.mark.parametrize("case", CASES)
def test_refused_within_a_gibibyte(qedsim, case):
    text, message = CASES[case]
    done = capped(qedsim, "run", text)
    assert done.returncode == 2 and message in done.stderr, done.stderr
    assert not (qedsim.folder / "out").exists()


def test_a_host_has_a_doorbell_page_for_each_of_4096_pingpong_flows(qedsim):
    def status(qps, **keys):
        scenario = pair(pattern="pingpong", size=1, qps=qps, **keys)
        return qedsim("check", qedsim.write(scenario)).returncode

    assert (status(4096), status(4097)) == (0, 2)
    assert (status(4095, connect="cm"), status(4096, connect="cm")) == (0, 2)


def test_each_nfs_mount_takes_a_doorbell_page(qedsim):
    done = qedsim("check", qedsim.write(BENCH["copies"](4096, "kind: nfs, bytes: 1")))
    assert done.returncode == 2 and "4097 doorbell pages" in done.stderr


if CAN_CAP:
    def test_thousands_of_workloads_run_in_a_gibibyte(qedsim):
        """With three threads each, some of them have a canary in place of a guard page."""
        done = capped(qedsim, "run", BENCH["copies"](2800, "kind: verbs, size: 64"))
        assert done.returncode == 0, done.stderr
        results = json.loads((qedsim.folder / "out/s/results.json").read_text())
        assert [load["bytes"] for load in results["workloads"].values()] == [64] * 2800

    def test_each_rank_needs_only_its_share(qedsim):
        scenario = BENCH["GROUP"] % (8192, "kind: verbs, pairing: permutation, size: 1")
        errors = [capped(qedsim, "run", scenario, options=("--ranks", ranks)).stderr
                  for ranks in "12"]
        alone, each = (float(re.search(r"need ([\d.]+) GB", error)[1]) for error in errors)
        assert each == pytest.approx(alone / 2, abs=0.1) and "on each rank" in errors[1]

    @pytest.mark.parametrize("op", ["write", "read", "send"])
    def test_seeded_payloads_take_no_memory(qedsim, op):
        """Each end has 64 MiB of buffers, all of which are used."""
        run = qedsim.run(pair(op=op, size="4MiB", count=16, mtu=4096))
        assert run.load["bytes"] == 64 * 2**20
        assert json.loads((run.folder / "run.json").read_text())["peak_rss_bytes"] < 64e6

    def test_memory_that_runs_out_at_any_stage_exits_2(qedsim):
        scenario = BENCH["copies"](100, "kind: nfs, bytes: 4KiB")
        errors = []
        # With less, Linux's loader cannot map the libraries, and the program never starts.
        least = next(mebibytes for mebibytes in range(48, 80, 4)
                     if capped(qedsim, "check", scenario, mebibytes).returncode == 2)
        for mebibytes in range(least, 400, 8):
            done = capped(qedsim, "run", scenario, mebibytes)
            if done.returncode == 0:
                break
            assert done.returncode == 2, done.stderr
            errors.append(done.stderr)
        assert done.returncode == 0 and any("needs more memory" in error for error in errors)


def test_pingpong_flows_on_several_hosts_all_end_well(qedsim):
    """The slow case has more threads than Linux has mappings for guard pages."""
    hosts, qps = (20, 1000) if SLOW else (2, 100)
    run = qedsim.run(pair({"count": hosts}, {"count": hosts}, pairing="index", pattern="pingpong",
                          size=8, qps=qps))
    assert (run.load["messages"], run.load["bytes"]) == (hosts * qps, 8 * hosts * qps)


def test_descriptors_that_run_out_exit_2(qedsim):
    scenario = {**pair(), "workloads": [{"kind": "program", "host": "a", "command": ["true"]}] * 40}
    done = subprocess.run([qedsim.program, "run", qedsim.write(scenario)], cwd=qedsim.folder,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)),
                          text=True, capture_output=True, check=False)
    assert done.returncode == 2 and "Too many open files" in done.stderr, done.stderr
