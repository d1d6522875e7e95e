"""Selective repeat on paths that lose, reorder, pause or break."""

import json
import re

import pytest
from conftest import SLOW, incast, pair, tool
from fabric_helpers import assert_kernel_modes_agree, cluster, verbs

SELECTIVE = {"recovery": "selective"}
FAST = {"nic": {**SELECTIVE, "model": "400g"}, "fabric": {"link": {"rate": "400Gbps"}}}
OPS = ["write", "send", "read"]


def selective(faults=(), top=None, **load):
    return pair(top={"nic": SELECTIVE, "faults": list(faults), **(top or {})}, **load)


def drop(link="a", **keys):
    return {"action": "drop", "link": link, "direction": "tx", **keys}


def one_percent():
    return [drop("a", probability=0.01, optional=True), drop("b", probability=0.01, optional=True)]


def totals(run):
    return run.results["totals"]


def elapsed_ns(run):
    return run.load["finish_ns"] - run.load["start_ns"]


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("mtu", [1024, 4096] if SLOW else [1024])
@pytest.mark.parametrize("top", [{}, FAST] if SLOW else [{}])
def test_one_percent_of_loss_costs_little(qedsim, op, mtu, top):
    load = {"op": op, "mtu": mtu, "size": "256KiB", "count": 400 if SLOW else 32}
    clean = qedsim.run(selective(top=top, **load))
    lossy = qedsim.run(selective(one_percent(), top, **load))
    assert lossy.load["goodput_gbps"] > 0.85 * clean.load["goodput_gbps"]
    assert 0 < totals(lossy)["retransmits"] <= 2 * totals(lossy)["drops"]
    assert totals(clean)["retransmits"] == 0


def test_the_headers_cost_what_the_manual_says(qedsim):
    run = qedsim.run(selective(size="1MiB", count=8))
    assert run.load["goodput_gbps"] == pytest.approx(100 * 1024 / 1130, rel=0.015)


@pytest.mark.parametrize("op, fault", [
    ("write", drop(match={"type": "rdma_write_last"}, nth=1)),
    ("send", drop("b", match={"type": "acknowledge", "psn": 7}, nth=1)),
    ("read", drop(match={"type": "rdma_read_request"}, nth=1)),
    ("read", drop("b", match={"type": "rdma_read_response_last"}, nth=1))])
def test_a_lost_last_packet_costs_tens_of_microseconds(qedsim, op, fault):
    run = qedsim.run(selective([fault], op=op, size=8192))
    assert run.nic("a")["requester"]["timeouts"] == 1 and elapsed_ns(run) < 70_000


def test_no_ack_timeout_means_no_timeout(qedsim):
    run = qedsim.run(selective([drop(nth=1)], size=8, ack_timeout="0s"), status=1)
    assert run.load["status"] == "stalled"


@pytest.mark.parametrize("outage, status", [("2900us", "ok"), ("5ms", "retry_exceeded")])
def test_an_outage_is_survived_for_as_long_as_the_retries_allow(qedsim, outage, status):
    """Go-back-N's last attempt would be at 3 ms, and it would give up at 4."""
    down = {"action": "down", "link": "b", "at": "60us", "for": outage}
    run = qedsim.run(selective([down], size="1MB", ack_timeout="1ms", retry_count=3),
                     status=int(status != "ok"))
    assert run.load["status"] == status
    assert status == "ok" or run.results["sim_time_ns"] > 4_060_000


def test_a_pause_longer_than_every_timeout_ends_no_qp(qedsim):
    """The resume is lost, so h0 stays paused for 65535 quanta, which is 33.5 ms."""
    load = {"size": "200KB", "ack_timeout": "4ms", "retry_count": 0}
    run = qedsim.run(cluster(
        3, {"link": {"rate": "1Gbps"}, "switch": {"buffer": "256KiB"}},
        verbs("load", "h0", "h2", **load), verbs("other", "h1", "h2", **load), nic=SELECTIVE,
        faults=[{"link": "h0", "action": "drop", "match": {"type": "pfc"}, "nth": 2}]))
    assert run.load["finish_ns"] > 33_500_000 and totals(run)["retransmits"] < 20


def test_a_slow_rate_draws_no_timeout(qedsim):
    nic = {**SELECTIVE, "rate_limiter": {"max_rate": "10Mbps"}}
    run = qedsim.run(selective(top={"nic": nic}, size="50KB", ack_timeout="1ms", retry_count=0))
    assert totals(run)["retransmits"] == 0


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("pfc", [True, False])
def test_an_incast_keeps_the_port_busy_and_resends_little_else_than_drops(qedsim, op, pfc):
    ends = {"from": "dst", "to": "src"} if op == "read" else {}
    switch = {"pfc": True} if pfc else {"pfc": False, "buffer": "256KiB"}
    run = qedsim.run(incast(8, {"nic": SELECTIVE, "fabric": {"switch": switch}}, op=op,
                            size="500KB", **ends))
    assert run.load["goodput_gbps"] > 50
    assert totals(run)["retransmits"] <= 1.5 * totals(run)["drops"] + 4 * 8


@pytest.mark.parametrize("op", OPS)
def test_paths_of_unequal_length_cause_no_resend(qedsim, op):
    fabric = {"links": [["h0", "left"], ["left", "high"], {"ends": ["left", "low"], "delay": "2us"},
                        ["high", "right"], ["low", "right"], ["right", "h1"]],
              "switch": {"balancing": "spray"}}
    run = qedsim.run(cluster(2, fabric, verbs("load", "h0", "h1", op=op, size="256KiB", count=16),
                             nic=SELECTIVE))
    assert totals(run)["retransmits"] == 0 and run.load["goodput_gbps"] > 85
    assert op == "read" or run.nic("h1")["responder"]["placed_early"] > 1000


@pytest.mark.parametrize("op", OPS if SLOW else ["write"])
def test_a_sprayed_permutation_gets_85_percent_of_every_link(qedsim, op):
    run = qedsim.run("permutation", "--set", "fabric.switch.balancing=spray",
                     "--set", "nic.recovery=selective", "--set", f"workloads.load.op={op}")
    assert run.load["goodput_gbps"] > 16 * 85 and totals(run)["retransmits"] == 0


def test_drops_hardly_stretch_an_all_to_all(qedsim):
    """Each host's 15 x 500 KB take 662 us on its link. Go-back-N needs a timeout of 64 ms."""
    run = qedsim.run(cluster(16, {"switch": {"pfc": False, "buffer": "768KiB"}},
                             verbs("load", "h", "h", pairing="all", size="500KB"), nic=SELECTIVE))
    assert totals(run)["drops"] > 175 and elapsed_ns(run) < 1.15 * 662_000


def test_only_a_selective_requester_moves_a_larger_context(qedsim):
    def read_by(host, nic):
        scenario = pair(top={"nic": {**nic, "qp_context": {"entries": 1}}}, size=8, qps=2, count=20,
                        depth=1)
        counters = qedsim.run(scenario).nic(host)
        return counters["dma"]["bytes_read"] / counters["qp_context"]["misses"]

    assert read_by("a", SELECTIVE) > read_by("a", {}) + 0.8 * (1280 - 976)
    assert read_by("b", SELECTIVE) == pytest.approx(read_by("b", {}), abs=30)


def test_every_kernel_mode_gives_the_same_run(qedsim):
    faults = [*one_percent(), {"action": "delay", "link": "a", "by": "3us", "every": 17}]
    assert_kernel_modes_agree(qedsim, selective(faults, op="send", size=5000, count=30, qps=2))


def test_the_tools_understand_its_packets(qedsim):
    faults = [drop(match={"psn": 1}, nth=1), drop(match={"type": "repair"}, nth=1),
              {"action": "duplicate", "link": "b", "match": {"type": "sack"}}]
    run = qedsim.run(selective(faults, size=4096, connect="cm"), "--pcap", "--report")
    capture = run.folder / "b.nic0.pcap"
    text = qedsim("decode", capture).stdout
    last = re.search(r"rdma_write_last .*psn=(\d+) .*selective round=1 index=3 receive=0 reach=3 "
                     r"address=\S+ rkey=\S+ length=4096 payload=1024", text)
    assert f"sack={int(last[1]) - 1}-{last[1]}" in text
    for options in [], ["--at", re.search(r"> (\S+) rc rdma_write", text)[1]]:
        assert qedsim("decode", "--check", *options, capture).returncode == 0
    assert json.dumps("sack") in (run.folder / "report.html").read_text()
    assert tool("tshark", "-r", capture, "-Y", "_ws.malformed") == ""
    assert tool("tshark", "-r", capture, "-Y", "infiniband.bth.opcode == 6", "-T", "fields",
                "-e", "infiniband.reth.dmalen").split() == ["4096"]


def test_its_keys_are_refused_without_it(qedsim):
    run = qedsim.run(pair(top={"nic": {"selective": {"window": 8}}}), status=2)
    assert "without `nic.recovery: selective`" in run.stderr
