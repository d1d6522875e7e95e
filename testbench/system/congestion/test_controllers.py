"""TIMELY, HPCC and DCTCP, end to end."""

import json
import struct
from statistics import fmean

import pytest
from conftest import frames, incast, pair, tool
from fabric_helpers import assert_kernel_modes_agree, cluster, series, verbs
from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from scapy.utils import wrpcap

ALGORITHMS = ["timely", "hpcc", "dctcp"]
BTH_AT = 14 + 20 + 8


def using(algorithm, **keys):
    return {"nic": {"congestion": {"algorithm": algorithm}, **keys}}


def settled_queue(run, start_ns=500_000, end_ns=1_000_000):
    queue = series(run)["sw0.port0", "queue_bytes"]
    return fmean(queue.get(time, 0) for time in range(start_ns, end_ns, 10_000))


@pytest.mark.parametrize("op, source, target", [("write", "src", "dst"), ("read", "dst", "src")])
def test_hpcc_keeps_the_queue_empty_and_the_link_at_its_target(qedsim, op, source, target):
    scenario = incast(4, using("hpcc"), size="1MB", count=4, op=op, to=target, **{"from": source})
    run = qedsim.run(scenario, "--series", "10us")
    assert settled_queue(run) < 10_000
    link = series(run)["sw0.port0", "link_gbps"]
    assert fmean(link[time] for time in range(500_000, 10**6, 10_000)) == pytest.approx(95, abs=2)


@pytest.mark.parametrize("rate, size, marks, threshold", [
    ("25G", "1MB", {}, 75_000), ("100G", "4MB", {}, 300_000),
    ("100G", "4MB", {"kmin": "100KB"}, 100_000)])
def test_dctcp_holds_the_queue_at_the_marking_threshold(qedsim, rate, size, marks, threshold):
    fabric = {"link": {"rate": rate}, "switch": {"ecn": marks}}
    run = qedsim.run(incast(16, using("dctcp") | {"fabric": fabric}, size=size, count=1),
                     "--series", "10us")
    assert settled_queue(run, 2 * 10**6, 3 * 10**6) == pytest.approx(threshold, rel=0.25)


def test_dctcp_marks_before_a_small_buffer_drops(qedsim):
    top = using("dctcp") | {"fabric": {"switch": {"pfc": False, "buffer": "400KB"}}}
    run = qedsim.run(incast(3, top, size="1MB", count=1))
    assert run.results["totals"]["ecn_marks"] > 0 and run.results["totals"]["drops"] == 0


@pytest.mark.parametrize("stored, chosen", [("dcqcn", "dctcp"), ("dctcp", "dcqcn")])
def test_a_stored_scenario_takes_the_marking_of_another_algorithm(qedsim, stored, chosen):
    first, wanted = (qedsim.run(incast(8, using(name), size="500KB", count=1))
                     for name in (stored, chosen))
    again = qedsim.run(first.folder / "scenario.yaml", f"--set=nic.congestion.algorithm={chosen}")
    assert again.results["switches"] == wanted.results["switches"]


def test_reordered_reads_do_not_keep_their_timeout_doubled(qedsim):
    fabric = {"topology": "leaf-spine", "hosts_per_tor": 4, "aggs_per_pod": 4,
              "switch": {"pfc": False, "balancing": "spray", "buffer": "512KiB"}}
    run = qedsim.run(cluster(16, fabric, verbs("load", "h0", "h", op="read", size="250KB", count=4),
                             nic={"recovery": "selective", "model": "400g"}))
    assert run.load["goodput_gbps"] > 400 / 4


def test_the_base_rtt_is_that_of_the_longest_route(qedsim):
    scenario = cluster(4, {"topology": "fat-tree"}, verbs("load", "h0", "h3", size="1MB", count=1),
                       **using("dctcp"))
    found = series(qedsim.run(scenario, "--series", "1us"))
    base_us = max(found["h0.nic0.qp0", "window_bytes"].values()) * 8 / 100_000
    assert min(found["h0.nic0.qp0", "rtt_us"].values()) == pytest.approx(base_us, abs=0.4)
    assert base_us > 2 * 6


def test_each_qp_has_a_controller_of_its_own(qedsim):
    loads = [verbs("crowded", "h1", "h0", size="1MB"), verbs("free", "h1", "h2", size="1MB"),
             *(verbs(f"rival{n}", f"h{n}", "h0", size="1MB") for n in range(3, 9))]
    run = qedsim.run(cluster(9, {}, *loads, **using("hpcc", dcqcn={"limiters": 1})))
    goodput = {name: load["goodput_gbps"] for name, load in run.results["workloads"].items()}
    assert goodput["free"] > 3 * goodput["crowded"]


def test_telemetry_is_real_bytes_that_other_tools_can_pass(qedsim):
    fabric = {"topology": "leaf-spine", "uplink": {"rate": "400G"}}
    run = qedsim.run(cluster(2, fabric, verbs("load", "h0", "h1", op="send", size=1024, count=3),
                             **using("hpcc")), "--pcap")
    capture = run.folder / "h1.nic0.pcap"
    data = [frame for frame in frames(capture) if frame[BTH_AT] == 0x04]
    assert [len(frame) for frame in data] == [1082 + 8 + 4 + 3 * 12] * 3
    records = [frame[BTH_AT + 24:BTH_AT + 60] for frame in data]
    assert [int.from_bytes(record[9:], "big") for (record,) in struct.iter_unpack("12s", records[0])
            ] == [400_000, 400_000, 100_000]
    feedback = [frame for frame in frames(capture) if frame[BTH_AT] == 0xc0]
    assert [frame[BTH_AT + 24:BTH_AT + 60] for frame in feedback] == records
    for frame in data:
        packet = Ether(frame)
        packet[BTH].icrc = None
        assert bytes(packet) == frame
    assert "Malformed" not in tool("tshark", "-r", capture)
    decoded = qedsim("decode", "--check", capture)
    assert decoded.returncode == 0, decoded.stdout + decoded.stderr
    assert qedsim("decode", capture).stdout.count("rate_mbps=400000") == 12


@pytest.mark.parametrize("counts, complaint", [
    (0x12, "claims 2 hops, but has 1 slots"), (0x00, "feedback carries 12 bytes")])
def test_the_wire_checker_reads_feedback(qedsim, counts, complaint):
    run = qedsim.run(pair(top=using("hpcc"), size=64), "--pcap")
    [feedback] = [bytearray(frame) for frame in frames(run.folder / "a.nic0.pcap")
                  if frame[BTH_AT] == 0xc0]
    feedback[BTH_AT + 20] = counts
    packet = Ether(bytes(feedback))
    packet[BTH].icrc = None
    wrpcap(str(qedsim.folder / "changed.pcap"), packet)
    done = qedsim("decode", "--check", "changed.pcap")
    assert done.returncode == 1 and complaint in done.stdout + done.stderr


def test_a_switch_without_a_slot_says_so(qedsim):
    top = {"nic": {"congestion": {"algorithm": "hpcc", "telemetry_slots": 2}}}
    run = qedsim.run(cluster(2, {"topology": "leaf-spine"},
                             verbs("load", "h0", "h1", size=2048, count=1), **top))
    assert run.results["switches"]["tor1"]["unstamped"] == 2
    assert "nic.congestion.telemetry_slots" in run.stderr


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_outputs_do_not_depend_on_the_kernel(qedsim, algorithm):
    scenario = incast(3, using(algorithm), size="60KB", count=2, qps=2)
    scenario["workloads"].append(verbs("back", "dst", "src0", op="read", size="60KB", count=1))
    scenario["faults"] = [{"link": "src1", "direction": "tx", "action": "mark", "nth": [9, 40]}]
    if algorithm != "dctcp":
        scenario["faults"][0]["action"] = "duplicate"
    assert_kernel_modes_agree(qedsim, scenario)


@pytest.mark.parametrize("action", ["drop", "duplicate", "corrupt"])
def test_faults_on_data_and_feedback_lose_nothing(qedsim, action):
    faults = [{"link": "b", "action": action, "probability": 0.02}]
    run = qedsim.run(pair(top=using("hpcc") | {"faults": faults}, size="100KB", count=5,
                          ack_timeout="1ms"))
    assert (run.load["bytes"], run.load["mismatched_bytes"]) == (500_000, 0)


def test_a_window_whose_feedback_is_lost_opens_again(qedsim):
    lost = {"link": "a", "action": "drop", "match": {"type": "feedback"}, "at": 0, "for": "99us"}
    run = qedsim.run(pair(top=using("dctcp") | {"faults": [lost]}, size="1MB", count=1))
    assert 1 <= run.nic("a")["pacer"]["window_timeouts"] <= 3
    assert run.results["totals"]["retransmits"] == 0 and run.load["finish_ns"] < 400_000


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_controller_works_with_selective_repeat_on_a_lossy_sprayed_fabric(qedsim, algorithm):
    fabric = {"topology": "leaf-spine", "switch": {"pfc": False, "balancing": "spray"}}
    run = qedsim.run(cluster(4, fabric, verbs("load", "h", "h0", size="1MB", count=2),
                             faults=[{"link": "h0", "action": "drop", "probability": 0.01}],
                             **using(algorithm, recovery="selective")))
    assert run.load["bytes"] == 6_000_000 and run.load["goodput_gbps"] > 40
    assert 0 < run.results["totals"]["retransmits"] <= 2 * run.results["totals"]["drops"]


def test_a_dead_link_still_ends_in_the_usual_error(qedsim):
    faults = [{"link": "b", "action": "down", "at": "100us"}]
    run = qedsim.run(pair(top=using("hpcc") | {"faults": faults}, size="4MB", ack_timeout="1ms"),
                     status=1)
    assert run.load["status"] == "retry_exceeded"


@pytest.mark.parametrize("receiver, agreed", [
    (using("timely"), 1), ({}, 0), (using("hpcc") | {"cm": {"ece": {"vendor_id": "none"}}}, 0)])
def test_the_cm_agrees_by_ece(qedsim, receiver, agreed):
    run = qedsim.run(pair(using("hpcc"), receiver, connect="cm", size=4096, count=1))
    assert run.nic("a")["driver"]["controlled_qps"] == agreed
    assert run.nic("a")["pacer"]["acks"] == 4 * agreed
    assert ("ECE did not agree" in run.stderr) != agreed


@pytest.mark.parametrize("setting, agreed", [("seed=1", 1), ("hosts.b.cm.ece.vendor_id=none", 0)])
def test_a_program_agrees_by_ece_without_knowing(qedsim, setting, agreed):
    rping = ["rping", "-C", 2, "-S", 3000]
    scenario = pair(top=using("hpcc")) | {"workloads": [
        {"name": "server", "kind": "program", "host": "b", "command": [*rping, "-s"]},
        {"name": "client", "kind": "program", "host": "a", "start": "1ms",
         "command": [*rping, "-c", "-V", "-a", "@b@"]}]}
    run = qedsim.run(scenario, "--set", setting)
    assert [run.nic(host)["driver"]["controlled_qps"] for host in "ab"] == [agreed] * 2


@pytest.mark.parametrize("sender, key", [
    (using("hpcc"), "nic.congestion.algorithm"),
    ({"nic": {"recovery": "selective"}}, "nic.recovery")])
def test_a_run_in_which_no_qp_had_the_extension_fails(qedsim, sender, key):
    run = qedsim.run(pair(sender, size=64), status=1)
    [failure] = run.results["failures"]
    assert key in failure and "both ends" in failure
    assert run.load["status"] == "ok"


def test_naming_dcqcn_is_the_same_as_enabling_it(qedsim):
    named, enabled = (qedsim.run(incast(3, top, size="500KB", count=1))
                      for top in (using("dcqcn"), {"nic": {"dcqcn": {"enabled": True}}}))
    assert named.results == enabled.results and named.results["totals"]["cnps"] > 0
    assert qedsim.run(named.folder / "scenario.yaml").results == named.results


@pytest.mark.parametrize("top, cause", [
    (using("bbr"), "is not one of: none, dcqcn, dctcp, hpcc, timely"),
    (using("connectx"), "is a variant of dcqcn"),
    (using("hpcc", timely={"beta": 0.5}), "nic.timely.beta has no effect"),
    (using("hpcc", dcqcn={"enabled": True}), "nic.dcqcn.enabled has no effect"),
    (using("dcqcn", dcqcn={"enabled": False}), "but nic.congestion.algorithm is dcqcn"),
    (using("timely") | {"fabric": {"switch": {"ecn": {"pmax": 0.5}}}}, "uses no ECN marks"),
    (using("hpcc", protocol="iwarp"), "NewReno"),
    (using("dctcp", protocol="roce-v1"), "RoCEv1 has no ECN")])
def test_what_cannot_take_effect_is_refused(qedsim, top, cause):
    assert cause in qedsim.run(pair(top=top), status=2).stderr


def test_one_file_can_hold_the_keys_of_the_algorithms_that_a_sweep_compares(qedsim):
    nic = {"dcqcn": {"enabled": True}, "hpcc": {"target": 0.5}}
    file = qedsim.write(pair(top={"nic": nic}, size="1MB", count=1))
    done = qedsim("sweep", file, "--vary", "nic.congestion.algorithm=dcqcn,hpcc", "--out", "sweep")
    assert done.returncode == 0, done.stdout + done.stderr
    goodputs = sorted(json.loads(path.read_text())["workloads"]["load"]["goodput_gbps"]
                      for path in (qedsim.folder / "sweep").rglob("results.json"))
    assert goodputs == [pytest.approx(47, abs=5), pytest.approx(86, abs=6)]
