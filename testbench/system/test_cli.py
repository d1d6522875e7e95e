"""The commands, the output folder, and the rules for passing."""

import csv
import json
import os
import pty
import signal
import subprocess

import pytest
import yaml
from conftest import incast, pair

ENDLESS = pair(size="64KiB", count=10**12)


def test_hello_prints_goodput_and_latency_and_fills_its_folder(qedsim):
    process = qedsim("run", "hello")
    assert (process.returncode, process.stderr) == (0, "")
    assert "goodput" in process.stdout and "latency" in process.stdout
    record = json.loads((qedsim.folder / "out/hello/run.json").read_text())
    assert record["cpu_s"] > 0 and record["peak_rss_bytes"] > 2**20


def test_peak_memory_leaves_out_the_caller(qedsim):
    def peak():
        return json.loads((qedsim.run("hello").folder / "run.json").read_text())["peak_rss_bytes"]
    alone = peak()
    ballast = b"x" * (alone + 2**28)
    assert peak() < len(ballast)


def test_resolved_scenario_repeats_the_run_from_its_new_place(qedsim):
    (qedsim.folder / "in").mkdir()
    qedsim.random_file(5001).rename(qedsim.folder / "in/data")
    scenario = incast(3, {"expect": ["workloads.load.bytes == 15003"]}, source_file="data")
    first = qedsim.run(qedsim.write(scenario, "in/s.yaml"), "--pcap", "--seed", "7",
                       "--set", "hosts.src1.nic.pcie.lanes=1", "--set", "workloads.load.size=1KB")
    assert qedsim.run(first.folder / "scenario.yaml", "--pcap").outputs() == first.outputs()

    resolved = yaml.safe_load((first.folder / "scenario.yaml").read_text())
    assert (resolved["seed"], resolved["nic"]["qp_context"]["entries"]) == (7, 320)
    flows = list(csv.DictReader((first.folder / "load.flows.csv").open()))
    assert list(flows[0]) == "from,to,qp,bytes,start_ns,finish_ns,slowdown,status".split(",")
    assert max(flows, key=lambda flow: float(flow["slowdown"]))["from"] == "src1"


@pytest.mark.parametrize("pairing, flows", [("all", 12), ("permutation", 4)])
def test_pairing_within_one_group_leaves_out_no_host_and_pairs_none_with_itself(qedsim, pairing,
                                                                                flows):
    run = qedsim.run({"hosts": [{"name": "h", "count": 4}], "workloads": [
        {"name": "load", "kind": "verbs", "from": "h", "to": "h", "pairing": pairing}]})
    pairs = {(row["from"], row["to"])
             for row in csv.DictReader((run.folder / "load.flows.csv").open())}
    assert len(pairs) == flows and all(source != target for source, target in pairs)
    assert {target for _, target in pairs} == {"h0", "h1", "h2", "h3"}


def test_start_after_and_background(qedsim):
    scenario = pair(start="5s")
    load = scenario["workloads"][0]
    scenario["workloads"] += [{**load, "name": "next", "start": 0, "after": "load"},
                              {**load, "name": "noise", "op": "send", "background": True}]
    workloads = qedsim.run(scenario).results["workloads"]
    assert workloads["load"]["start_ns"] == 5 * 10**9
    # The end goes to the target, and from there to all, over a channel with the cable's delay.
    assert workloads["next"]["start_ns"] == workloads["load"]["finish_ns"] + 2 * 1000
    assert workloads["noise"]["status"] == "ok"
    assert workloads["noise"]["finish_ns"] > workloads["next"]["finish_ns"]


@pytest.mark.parametrize("expectation, status", [
    ("workloads.load.bytes == 64KiB", 0),
    ("workloads.load.bytes == 64KB", 1),
    ("workloads.load.latency_ns.p50 < 20 us", 0),
    ("workloads.load.latency_ns.p50 <= 2us", 1),
    ("workloads.load.goodput_gbps > 10Gbps", 0),
    ("workloads.load.status != ok", 1),
    ("totals.data_packets >= hosts.b.nic0.responder.packets", 0),
    ("totals.data_packets > hosts.b.nic0.responder.packets", 1),
])
def test_expectations_decide_the_exit_status(qedsim, expectation, status):
    run = qedsim.run(pair(top={"expect": [expectation]}), status=status)
    assert run.results["passed"] == (status == 0)
    assert (expectation in run.stderr) == (status == 1)


def test_stop_is_a_timeout_that_only_its_own_expectation_excuses(qedsim):
    run = qedsim.run(ENDLESS, "--set", "stop=15us", status=1)
    assert (run.load["status"], run.results["sim_time_ns"]) == ("timeout", 15_000)
    assert run.load["latency_ns"]["p50"] is None
    excused = ["--set", "stop=15us", "--set"]
    qedsim.run(ENDLESS, *excused, "expect=[workloads.load.status == timeout]")
    qedsim.run(ENDLESS, *excused, "expect=[workloads.load.status != ok]", status=1)


def test_lost_tail_stalls_without_a_timer_and_fails_without_retries(qedsim):
    lost_tail = {"link": "a", "action": "drop", "match": {"type": "rdma_write_last"}, "nth": 1}
    lossy = pair(top={"faults": [lost_tail]}, size="20KB")
    stalled = qedsim.run(lossy, "--set", "workloads.load.ack_timeout=0", status=1)
    assert stalled.load["status"] == "stalled"
    failed = qedsim.run(lossy, "--set", "workloads.load.retry_count=0", status=1)
    assert failed.load["status"] == "retry_exceeded"


def test_log_by_object_and_by_block(qedsim):
    def scopes(rule):
        lines = qedsim.run(pair(qps=4), "--log", rule).stderr.splitlines()
        times = [float(line.split()[1]) for line in lines]
        assert times == sorted(times)
        return {line.split()[3].rstrip(":") for line in lines}

    for scope in "a.nic0.qp#3", "a.nic0.cq#0", "b.nic0.mr#1", "b.nic0.pd#0", "b.nic0.uc#0":
        assert scopes(f"{scope}=debug") == {scope}
    assert scopes("a.nic0.requester=debug") == {f"a.nic0.qp#{n}" for n in range(4)}
    assert scopes("*.slow_path=debug") == {"a.nic0.slow_path", "b.nic0.slow_path"}
    assert scopes("a.nic0.srq#0=debug") == set()


def test_quiet_prints_nothing(qedsim):
    assert qedsim.run("one-write", "--quiet").stdout == ""


def test_wall_limit_ends_the_run(qedsim):
    assert qedsim.run(ENDLESS, "--wall-limit", "50ms", status=1).load["status"] == "wall_limit"


def test_terminal_gets_a_progress_bar_and_ctrl_c_leaves_results(qedsim):
    ours, theirs = pty.openpty()
    with subprocess.Popen([qedsim.program, "run", qedsim.write(ENDLESS), "--wall-limit", "2min"],
                          cwd=qedsim.folder, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"%" not in shown:
            shown += os.read(ours, 100)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    os.close(ours)
    results = json.loads((qedsim.folder / "out/s/results.json").read_text())
    assert results["workloads"]["load"]["status"] == "interrupted"
