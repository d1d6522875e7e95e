"""Workloads over iWARP."""

import random

import pytest
from conftest import SLOW, incast, pair
from fabric_helpers import assert_kernel_modes_agree, verbs
from twins import simulated

KINDS = {"send": {"op": "send"}, "write": {"op": "write"}, "read": {"op": "read"},
         "nfs_write": {"kind": "nfs", "op": "write"}, "nfs_read": {"kind": "nfs", "op": "read"}}
TROUBLE = [{"link": "a", "action": action, "probability": 0.02, **keys} for action, keys in
           [("drop", {}), ("corrupt", {}), ("duplicate", {}), ("delay", {"by": "5us"})]]


def iwarp(*faults, nic=None, top=None, **load):
    return pair(top={"nic": {"protocol": "iwarp", **(nic or {})}, "faults": list(faults),
                     **(top or {})}, **load)


def cross(qedsim, length, *faults, options=(), **keys):
    source = qedsim.random_file(length)
    run = qedsim.run(iwarp(*faults, source_file=source.name, sink_file="sink", **keys), *options)
    assert (run.folder / "sink").read_bytes() == source.read_bytes()
    assert run.load["bytes"] == length
    return run


@pytest.mark.parametrize("seed", range(1, 21 if SLOW else 2))
@pytest.mark.parametrize("markers", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_file_crosses_every_kind_of_trouble_and_the_wrap(qedsim, kind, markers, seed):
    nic = {"iwarp": {"markers": markers}, "tcp_offload": {"initial_sequence": 2**32 - 300_000}}
    run = cross(qedsim, 1_000_003, *TROUBLE, nic=nic, size=50_001, options=("--seed", seed),
                **KINDS[kind])
    assert all(fault["fired"] > 3 for fault in run.results["faults"].values())
    receiver = run.nic("a" if kind.endswith("read") else "b")
    assert receiver["tcp_offload"]["dropped_checksum"] > 0
    assert receiver["tcp_offload"]["out_of_order"] > 0
    assert receiver["mpa"]["bad_fpdus"] == 0


@pytest.mark.parametrize("length", [0, 1, 1424, 1425, 1428, 1429])
@pytest.mark.parametrize("op, most", [("send", 1424), ("write", 1428), ("read", 1428)])
def test_a_segment_holds_what_the_mtu_leaves(qedsim, op, most, length):
    # 1500 less IP, TCP with timestamps, MPA's 6 bytes and DDP's 18 or 14.
    packets = cross(qedsim, length, op=op).results["totals"]["data_packets"]
    assert packets == max(1, -(-length // most))


@pytest.mark.parametrize("keys", [
    {"op": "send", "inline": True, "size": 128}, {"op": "write", "dpm": True, "depth": 1},
    {"op": "send", "srq": True}, {"op": "send", "depth": 1}, {"op": "send_inv"},
    {"op": "send", "batch": 4}, {"op": "read", "completion": "interrupt", "depth": 64},
    {"op": "write", "priority": 5}, {"op": "send", "pattern": "pingpong"},
    {"op": "send_inv", "pattern": "pingpong"}, {"op": "write", "pattern": "pingpong"},
    {"op": "read", "nic": {"ip_version": 6}, "a": {"vlan": 7}, "b": {"vlan": 7}},
    {"op": "send", "nic": {"iwarp": {"mpa_revision": 1, "crc": False}}},
    {"op": "write", "nic": {"tcp_offload": {"receive_window": "1KiB"}}},
    {"kind": "nfs", "dialect": "rfc5666", "size": "8KiB"},
    {"kind": "nfs", "op": "read", "nic": {"iwarp": {"mpa_revision": 1}}},
], ids=str)
def test_the_options_of_roce_work_alike(qedsim, keys):
    cross(qedsim, 100_003, **{"size": 1001, **keys})


@pytest.mark.parametrize("slow", ["a", "b"])
@pytest.mark.parametrize("keys", [{"op": "send"}, {"op": "send", "pattern": "pingpong"},
                                  {"op": "send_inv"}, {"kind": "nfs", "credits": 2},
                                  {"kind": "nfs", "op": "read"}], ids=str)
def test_a_slow_host_is_never_sent_more_than_it_has_receives_for(qedsim, keys, slow):
    run = cross(qedsim, 1000, size=8, **keys, **{slow: {"cpu": {"post": "20us"}}})
    assert run.nic(slow)["rdmap"]["terminates_sent"] == 0


@pytest.mark.parametrize("mtu", [1500, 9000])
def test_large_writes_reach_95_percent_of_the_wire(qedsim, mtu):
    run = qedsim.run(iwarp(top={"fabric": {"link": {"mtu": mtu}}}, size="1MiB", count=24))
    # IP, TCP with timestamps, MPA and DDP; Ethernet with its preamble and gap.
    allowed = 100 * (mtu - 20 - 32 - 6 - 14) / (mtu + 38)
    assert 0.95 * allowed < run.load["goodput_gbps"] < allowed
    assert run.results["totals"]["retransmits"] == 0


def test_the_receive_window_bounds_a_long_link(qedsim):
    run = qedsim.run(iwarp(nic={"tcp_offload": {"receive_window": "64KiB"}}, size="1MB", count=4,
                           top={"fabric": {"topology": "direct", "link": {"delay": "50us"}}}))
    assert run.load["goodput_gbps"] == pytest.approx(65536 * 8 / 100e3, rel=0.15)


def test_the_rate_limiter_paces_it(qedsim):
    run = qedsim.run(iwarp(nic={"rate_limiter": {"max_rate": "10G"}}, size="1MB", count=2))
    assert run.load["goodput_gbps"] == pytest.approx(10 * 1428 / 1538, rel=0.02)


def test_without_buffers_behind_a_gap_more_is_sent_again(qedsim):
    def retransmits(buffers):
        loss = {"link": "a", "action": "drop", "match": {"type": "rdmap_write"}, "nth": 100}
        run = cross(qedsim, 500_000, loss, nic={"tcp_offload": {"out_of_order_buffers": buffers}})
        return run.results["totals"]["retransmits"]
    assert retransmits(1024) == 1
    assert retransmits(1) > 10


def test_delayed_acks_are_half_as_many(qedsim):
    def acks(delay):
        run = cross(qedsim, 500_000, nic={"tcp_offload": {"ack_delay": delay}}, size=500_000)
        return run.nic("b")["tcp_offload"]["segments_sent"]
    assert acks("50us") == pytest.approx(acks("0us") / 2, rel=0.1)


@pytest.mark.parametrize("pfc", [True, False])
def test_an_incast_is_lossless_with_pfc_and_recovers_without(qedsim, pfc):
    top = {"nic": {"protocol": "iwarp"}, "fabric": {"switch": {"buffer": "256KiB", "pfc": pfc}}}
    run = qedsim.run(incast(4, top, size="500KB", count=2))
    assert run.load["bytes"] == 4_000_000
    assert (run.results["totals"]["drops"] == 0) == pfc


def test_more_connections_than_spare_endpoints_come_at_once(qedsim):
    assert qedsim.run(iwarp(size=100, qps=600)).load["messages"] == 600


def test_flows_connect_by_mpa(qedsim):
    qedsim.write("3\n0 1 3 100 300000 1ms\n1 0 0 100 1 1ms\n2 1 0 100 2000000 1ms\n", "flows.txt")
    run = qedsim.run({"nic": {"protocol": "iwarp"}, "hosts": [{"name": "h", "count": 3}],
                      "workloads": [{"name": "load", "kind": "flows", "file": "flows.txt"}]})
    assert run.load["bytes"] == 2_300_001
    assert run.load["slowdown"]["min"] >= 1


@pytest.mark.parametrize("name", ["iwarp-hello", "iwarp-vs-roce"])
def test_built_in_scenario_meets_its_expectations(qedsim, name):
    assert qedsim.run(name).results["passed"]


@pytest.mark.parametrize("kind", ["tcp_syn", "tcp_syn_ack", "mpa_request", "mpa_reply",
                                  "rdmap_write", "rdmap_read_request", "rdmap_read_response",
                                  "tcp_fin"])
def test_the_first_attempt_at_any_step_may_be_lost(qedsim, kind):
    loss = {"link": "a", "action": "drop", "match": {"type": kind, "attempt": 1}}
    run = cross(qedsim, 100, loss, op="read")
    assert run.results["totals"]["retransmits"] >= run.results["faults"]["drop"]["fired"] > 0


@pytest.mark.parametrize("markers", [False, True])
@pytest.mark.parametrize("match, matched", [({"type": "nfs_write"}, 3),
                                            ({"type": "rdmap_read_request"}, 3),
                                            ({"type": "rdmap_read_response"}, 3 * 7)])
def test_rules_see_into_fpdus(qedsim, match, matched, markers):
    rule = {"link": "a", "action": "drop", "match": match, "nth": 999, "optional": True}
    run = cross(qedsim, 27_000, rule, kind="nfs", size=9000, depth=1,
                nic={"iwarp": {"markers": markers}})
    assert run.results["faults"]["drop"]["matched"] == matched


@pytest.mark.parametrize("op", ["send", "write", "read"])
def test_an_outage_is_outlasted_or_named(qedsim, op):
    outage = {"link": "a", "action": "down", "after": {"match": {"type": "tcp_data"}, "nth": 20}}
    cross(qedsim, 500_000, {**outage, "for": "20ms"}, op=op, size=5000)
    run = qedsim.run(iwarp(outage, op=op, size=5000, count=100), status=1)
    assert run.results["failures"] == ["workload load ended with retry_exceeded"]


@pytest.mark.parametrize("tcp, status", [({}, "retry_exceeded"), ({"keep_alive": "0s"}, "stalled")])
def test_keep_alive_ends_a_read_whose_peer_has_vanished(qedsim, tcp, status):
    outage = {"link": "a", "action": "down", "match": {"type": "rdmap_read_response"}}
    run = qedsim.run(iwarp(outage, nic={"tcp_offload": tcp}, op="read"), status=1)
    assert run.load["status"] == status


@pytest.mark.parametrize("op", ["write", "read"])
def test_nfs_connects_again_after_tcp_gives_up(qedsim, op):
    outage = {"link": "a", "action": "down", "for": "1s",
              "after": {"match": {"type": f"nfs_{op}"}, "nth": 2}}
    run = cross(qedsim, 500_000, outage, kind="nfs", op=op, size=50_000,
                nic={"tcp_offload": {"retries": 3}})
    assert run.nic("b")["tcp_offload"]["connections"] > 1


@pytest.mark.parametrize("fault, status", [
    ({"link": "a", "action": "drop", "match": {"type": "tcp_syn"}}, "unreachable"),
    ({"link": "a", "action": "drop", "match": {"type": "mpa_reply"}}, "unreachable"),
    ({"host": "a", "action": "fail", "ramrod": "tcp_offload"}, "driver_error"),
    ({"host": "b", "action": "fail", "ramrod": "mpa_offload"}, "connect_error"),
    ({"host": "a", "action": "fail", "ramrod": "mpa_send_rtr"}, "connect_error"),
], ids=str)
def test_a_failed_handshake_ends_the_workload_with_its_cause(qedsim, fault, status):
    run = qedsim.run(iwarp(fault), status=1)
    assert run.results["failures"] == [f"workload load ended with {status}"]


def test_two_corruptions_that_cancel_in_the_tcp_checksum_cost_a_retransmission(qedsim):
    flips = [{"link": link, "direction": way, "action": "corrupt", "match": {"type": "rdmap_write"},
              "nth": 2} for link, way in [("a", "tx"), ("b", "rx")]]
    run = qedsim.run(iwarp(*flips, size=1000), "--seed", 8)
    assert run.nic("b")["mpa"]["bad_fpdus"] == 1
    assert run.load["mismatched_bytes"] == 0 and run.results["totals"]["retransmits"] == 1


def test_hosts_with_no_ready_to_receive_message_in_common_terminate(qedsim):
    a, b = ({"nic": {"iwarp": {"rtr": rtr}}} for rtr in ("send", "read"))
    run = qedsim.run(iwarp(a=a, b=b), "--pcap", status=1)
    assert run.load["status"] == "rejected"
    assert "layer=2 type=0 code=7" in qedsim("decode", run.folder / "a.nic0.pcap").stdout


@pytest.mark.parametrize("stop", range(20, 200, 3 if SLOW else 20))
def test_a_run_may_stop_at_any_point(qedsim, stop):
    qedsim.run(iwarp(top={"stop": f"{stop}us", "expect": ["workloads.load.status == timeout"]},
                     op="send", size="100KB", count=100, qps=2))


@pytest.mark.parametrize("scenario, cause", [
    *[(iwarp(op=op), f"iWARP has no {op};") for op in
      ("send_imm", "write_imm", "fetch_add", "cmp_swap", "atomic_write", "flush")],
    (iwarp(op="send", transport="ud"), "iWARP has no ud"),
    (iwarp(inline=True, size=129), "the limit on iWARP is 128 bytes"),
    (iwarp(nic={"dcqcn": {"enabled": True}}), "iWARP has no DCQCN"),
    (iwarp(op="send_inv", nic={"iwarp": {"peer_to_peer": False}}), "speaks first"),
    (iwarp(kind="smc"), "SMC-R needs RoCE"),
    (iwarp(b={"nic": {"protocol": "roce-v2"}}), "differ in nic.protocol"),
    *[(iwarp({"link": "a", "action": "drop", "match": match}), cause) for match, cause in [
        ({"type": "rdma_write_first"}, "iWARP has no rdma_write_first"),
        ({"type": "cm_req"}, "iWARP has no cm_req"),
        ({"psn": 3}, "iWARP has no PSNs"), ({"qp": 0}, "iWARP has no QP numbers")]],
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_iwarp_lacks_is_refused_by_name_before_the_run(qedsim, scenario, cause):
    checked = qedsim("check", qedsim.write(scenario))
    assert checked.returncode == 2
    assert "s.yaml:1:" in checked.stderr and cause in checked.stderr


def both_ways(nic, **top):
    return {"nic": {"protocol": "iwarp", **nic},
            "hosts": [{"name": "a", "two_level_pbl": True}, {"name": "b"}],
            "workloads": [verbs("w", "a", "b", op="write", size=9001, qps=3, count=4),
                          verbs("r", "a", "b", op="read", size=5000, completion="interrupt"),
                          verbs("s", "b", "a", op="send", size=700, qps=2, count=40, depth=5),
                          verbs("n", "b", "a", kind="nfs", bytes=30_000, size=9000)], **top}


def drawn(seed):
    pick = random.Random(seed).choice
    scenario = both_ways({
        "qp_context": {"entries": pick([1, 320])}, "key_table": {"entries": pick([1, 320])},
        "pbl_walker": {"lines": pick([1, 256])}, "dma": {"transfers": pick([1, 3, 64])},
        "scheduler": {"window": pick(["4KiB", "32KiB"])},
        "pcie": {"lanes": pick([2, 16]), "latency": pick(["1ns", "77ns"])},
        "rate_limiter": {"max_rate": pick(["7G", "100G"])},
        "iwarp": {"markers": pick([False, True]), "rtr": pick(["send", "write", "read"])},
        "tcp_offload": {"ack_delay": pick(["0us", "5us"]), "receive_window": pick(["3KB", "1MB"]),
                        "initial_rto": "50us", "min_rto": "50us"}})
    scenario["fabric"] = {"topology": pick(["direct", "star"]),
                          "link": {"rate": pick(["10G", "100G"]), "delay": pick(["1ns", "333ns"])}}
    scenario["faults"] = [{**fault, "match": {"type": "tcp"}, "optional": True}
                          for fault in pick([[], TROUBLE])]
    return scenario


@pytest.mark.parametrize("seed", range(60 if SLOW else 4))
def test_kernel_modes_and_tracing_change_no_output(qedsim, seed):
    assert_kernel_modes_agree(qedsim, drawn(seed), "--vcd")


def test_twins_change_no_output(qedsim):
    reference = simulated(qedsim.run(both_ways({}), "--pcap"))
    run = qedsim.run(both_ways({}), "--pcap", "--rtl", "all", "--lockstep", "--quiet")
    assert simulated(run) == reference and run.stderr == ""
