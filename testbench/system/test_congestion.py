"""PFC, priorities and DCQCN, end to end."""

import sys

import pytest
from conftest import ROOT, SLOW, frames, incast, pair, records, tool
from fabric_helpers import assert_kernel_modes_agree, cluster, rows, series, verbs
from scapy.contrib.roce import cnp
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

CNP_OPCODE_AT = 14 + 20 + 8


def dcqcn(**keys):
    return {"dcqcn": {"enabled": True, **keys}}


def marking(nic, **load):
    """Every packet from a is marked on its way."""
    return pair(top={"nic": nic, "faults": [{"link": "a", "direction": "tx", "action": "mark"}]},
                **load)


def cnp_times_ns(capture):
    return [meta.sec * 10**9 + meta.usec for data, meta in records(capture)
            if data[CNP_OPCODE_AT] == 0x81]


def test_64_to_1_with_pfc_drops_nothing(qedsim):
    run = qedsim.run(incast(64, {"fabric": {"switch": {"buffer": "4MiB"}}}, size="256KB"))
    totals = run.results["totals"]
    assert (totals["drops"], totals["retransmits"], run.load["bytes"]) == (0, 0, 64 * 256_000)
    assert totals["pfc_pauses"] >= 64
    assert run.load["goodput_gbps"] > 91


def test_64_to_1_without_pfc_drops_and_delivers_every_byte(qedsim):
    top = {"fabric": {"switch": {"buffer": "4MiB", "pfc": False}}}
    run = qedsim.run(incast(64, top, size="128KB", ack_timeout="1ms"))
    totals = run.results["totals"]
    assert totals["drops"] > 1000 and totals["pfc_pauses"] == 0
    assert (run.load["bytes"], run.load["mismatched_bytes"]) == (64 * 128_000, 0)


@pytest.mark.parametrize("mtu", [256, 4096])
@pytest.mark.parametrize("link", [{"rate": "1G", "delay": "1ns"}, {"delay": "5us"}])
def test_headroom_suffices_with_no_shared_buffer_left(qedsim, link, mtu):
    def scenario(buffer):
        hosts = [f"h{n}" for n in range(4)]
        loads = [verbs(a + b, a, b, size="200KB", mtu=mtu, ack_timeout=0)
                 for a in hosts for b in hosts[:2] if a != b]
        return cluster(4, {"link": link, "switch": {"buffer": buffer}}, *loads)

    frame = max(1500, mtu + 64) + 42
    needed = 4 * (3 * frame + 84 + (50 if "rate" in link else 130_000))
    run = qedsim.run(scenario(needed))
    assert run.results["totals"]["drops"] == 0 and run.stderr == ""


@pytest.mark.parametrize("switch, advice", [
    ({"buffer": "64KiB"}, "the links need 173550 bytes of headroom"),
    ({"buffer": "1MiB", "headroom": "4KB"}, "see fabric.switch.headroom")])
def test_a_switch_that_cannot_be_lossless_says_why(qedsim, switch, advice):
    run = qedsim.run(incast(4, {"fabric": {"switch": switch}}, size="300KB", ack_timeout="1ms"))
    assert run.results["totals"]["drops"] > 0
    assert run.stderr.count("although PFC is on") == 1 and advice in run.stderr


def slow_receiver(delay):
    return pair(b={"nic": {"pcie": {"lanes": 4}}}, top={"fabric": {"link": {"delay": delay}}},
                size="1MB", count=4, ack_timeout="4ms")


def test_a_nic_on_a_long_link_pauses_early_enough(qedsim):
    run = qedsim.run(slow_receiver("20us"))
    assert run.results["totals"]["drops"] == 0 and run.nic("b")["tx_mac"]["pfc_pauses"] > 0


def test_a_nic_that_cannot_be_lossless_says_why(qedsim):
    run = qedsim.run(slow_receiver("40us"))
    assert run.nic("b")["rx_mac"]["dropped_overflow"] > 0
    assert run.stderr.count("although PFC is on") == 1 and "nic.rx_mac.buffer" in run.stderr


@pytest.mark.parametrize("priority", [1, 3, 7])
def test_q8_a_nic_with_one_qp_resumes_any_priority(qedsim, priority):
    run = qedsim.run(incast(2, {"fabric": {"switch": {"buffer": "256KiB"}}}, size="400KB",
                            priority=priority, ack_timeout=0), "--pcap")
    # 782 packets keep the port busy for 69 us, so little is left for any gap after a pause.
    assert run.load["latency_ns"]["max"] < 69_200 + 10_000
    fields = tool("tshark", "-r", run.folder / "src0.nic0.pcap", "-Y", "macc", "-T", "fields",
                  "-e", "macc.cbfc.enbv", "-e", f"macc.cbfc.pause_time.c{priority}")
    assert set(fields.splitlines()) == {f"{1 << priority:#06x}\t{time}" for time in (0, 65535)}


def two_priorities(priority, size="2MB"):
    """h0 sends to h1, which is slow and so has it paused, and also to h2."""
    scenario = cluster(3, {"switch": {"buffer": "512KiB"}},
                       verbs("stuck", "h0", "h1", size=size, priority=3),
                       verbs("load", "h0", "h2", size=size, priority=priority))
    scenario["hosts"][0]["members"] = {
        "h1": {"nic": {"pcie": {"lanes": 1}, "rx_mac": {"buffer": "128KiB"}}}}
    return scenario


def test_a_pause_holds_up_only_its_own_priority(qedsim):
    assert qedsim.run(two_priorities(3)).load["goodput_gbps"] < 10
    run = qedsim.run(two_priorities(2), "--series", "100us")
    assert run.load["goodput_gbps"] > 70 and run.results["totals"]["drops"] == 0
    paused = series(run)["h0.nic0", "paused_fraction"]
    assert paused[1_000_000] == pytest.approx(0.92, abs=0.08)


def test_priorities_are_the_same_in_all_kernel_modes(qedsim):
    assert_kernel_modes_agree(qedsim, two_priorities(2, "250KB"))


def test_cnps_are_scapys(qedsim):
    run = qedsim.run(marking(dcqcn(), size=64), "--pcap")
    write, answer, _ = sorted(frames(run.folder / "b.nic0.pcap"), key=len, reverse=True)
    assert Ether(write)[IP].tos == 3
    expected = (Ether(src="02:00:00:00:00:02", dst="02:00:00:00:00:01")
                / IP(src="10.0.0.2", dst="10.0.0.1", tos=0xc2, id=0, flags="DF", ttl=64)
                / UDP(sport=0xc000, dport=4791, chksum=0) / cnp(0xff0000))
    assert answer == bytes(expected)
    assert run.results["totals"]["cnps"] == run.nic("a")["rate_limiter"]["cuts"] == 1


def test_marks_within_the_interval_make_one_cnp_at_its_end(qedsim):
    run = qedsim.run(marking(dcqcn(cnp_interval="60us", min_rate="10G"), size="2MB"), "--pcap")
    times = cnp_times_ns(run.folder / "b.nic0.pcap")
    assert len(times) > 4
    assert [b - a for a, b in zip(times, times[1:])] \
        == pytest.approx([60_000] * (len(times) - 1), abs=10)


@pytest.mark.parametrize("ip_version, op", [(4, "write"), (6, "send"), (4, "read")])
def test_with_no_interval_each_mark_of_a_switch_makes_a_cnp(qedsim, ip_version, op):
    ends = ("dst", "src") if op == "read" else ("src", "dst")
    scenario = incast(2, {"nic": {**dcqcn(variant="connectx"), "ip_version": ip_version},
                          "fabric": {"switch": {"ecn": {"kmax": "200KB"}}}})
    scenario["workloads"] = [verbs("load", *ends, op=op, size="500KB"),
                             verbs("later", *ends, size=0, start="1ms")]
    totals = qedsim.run(scenario).results["totals"]
    assert totals["cnps"] == totals["ecn_marks"] > 10 and totals["drops"] == 0


def test_without_dcqcn_nothing_is_marked_or_answered(qedsim):
    assert qedsim.run(incast(2, size="500KB")).results["totals"]["ecn_marks"] == 0
    assert qedsim.run(marking({}, size=64)).results["totals"]["cnps"] == 0


def test_red_marks_its_share_of_a_growing_queue(qedsim):
    def marks(**ecn):
        # Rates cannot fall, so the queue rises evenly to 2 MB and drains evenly again.
        top = {"nic": dcqcn(min_rate="100G"), "fabric": {"switch": {"ecn": ecn}}}
        run = qedsim.run(incast(2, top, size="2MB"))
        return run.results["totals"]["ecn_marks"] / run.results["totals"]["data_packets"]

    peak = 1954 * 1082
    above = 1 - 1_500_000 / peak
    share = above + 1_000_000 / peak * 0.4 / 2
    assert marks(kmin="500KB", kmax="1500KB", pmax=0.4) == pytest.approx(share, abs=0.02)
    assert marks(kmin="375KB", kmax="375KB", reference_rate="25G") == pytest.approx(above, abs=0.01)


@pytest.mark.parametrize("fabric, kmin, kmax", [
    ({"link": {"rate": "25G"}}, 100e3, 400e3),
    ({}, 400e3, 1600e3),
    ({"switch": {"ecn": {"kmax": "1MB"}}}, 250e3, 1e6),
    ({"switch": {"ecn": {"reference_rate": "200G"}}}, 200e3, 800e3),
    # One sender would be paused at a ninth of the buffer, and marking starts at half of that.
    ({"switch": {"buffer": "5400KB"}}, 300e3, 1200e3)])
def test_marking_follows_the_port_and_the_buffer(qedsim, fabric, kmin, kmax):
    def results(**ecn):
        switch = {**fabric.get("switch", {}), **ecn}
        top = {"nic": dcqcn(min_rate="100G"), "fabric": {**fabric, "switch": switch}}
        return qedsim.run(incast(2, top, size="2MB")).results

    usual = results()
    assert usual["totals"]["ecn_marks"] > 100
    assert usual == results(ecn={"kmin": int(kmin), "kmax": int(kmax)})


def test_one_cnp_halves_the_rate_and_five_steps_recover_it(qedsim):
    scenario = marking(dcqcn(increase_period="55us", fast_steps=5), size="3MB", start="1ms")
    scenario["fabric"] = {"link": {"rate": "40G"}}
    scenario["faults"][0]["nth"] = 1
    found = series(qedsim.run(scenario, "--series", "55us"))
    times = [1_045_000 + 55_000 * step for step in range(4)]
    assert [found["a.nic0.limiter0", "rate_gbps"][time] for time in times] == [20, 30, 35, 37.5]
    assert [found["a.nic0.limiter0", "alpha"][time] for time in times] \
        == pytest.approx([(255 / 256) ** step for step in range(4)])


@pytest.mark.parametrize("limiters, slowed", [(4, {0, 4, 8}), (8, {0, 8}), (256, {0})])
def test_qps_that_share_a_limiter_share_its_cut(qedsim, limiters, slowed):
    nic = dcqcn(limiters=limiters, increase_period="1s", variant="connectx", g=0,
                decrease_period="1us")
    scenario = marking(nic, size="100KB", qps=9)
    scenario["faults"][0]["match"] = {"qp": 0}
    finishes = [int(flow["finish_ns"]) for flow in rows(qedsim.run(scenario).folder
                                                        / "load.flows.csv")]
    assert {qp for qp, finish in enumerate(finishes) if finish > 2 * min(finishes)} == slowed


@pytest.mark.parametrize("variant", ["ecore", "connectx"])
def test_dcqcn_is_the_same_in_all_kernel_modes(qedsim, variant):
    top = {"nic": dcqcn(variant=variant, increase_period="7us", min_rate="5G"),
           "fabric": {"switch": {"buffer": "256KiB", "ecn": {"kmax": "40KB", "pmax": 0.1}}}}
    run = assert_kernel_modes_agree(qedsim, incast(3, top, size="100KB", qps=2))
    assert run.nic("src0")["rate_limiter"]["increases"] > 0


@pytest.mark.parametrize("nic, message", [
    (dcqcn(variant="timely"), "is not one of: ecore, connectx"),
    (dcqcn(cnp_interval=0), "ecore takes 50us to 500ms"),
    (dcqcn(decrease_period="4us"), "belongs to the connectx variant"),
    (dcqcn(variant="connectx", byte_counter="1MB"), "the connectx variant has none"),
    (dcqcn(alpha_period="1500ns"), "whole microseconds"),
    (dcqcn(g=256), "the range is"),
    (dcqcn(limiters=48), "powers of two"),
    ({**dcqcn(), "protocol": "roce-v1"}, "RoCEv1 has no ECN"),
])
def test_impossible_settings_are_refused(qedsim, nic, message):
    run = qedsim.run(pair(top={"nic": nic}), status=2)
    assert "s.yaml:1:" in run.stderr and message in run.stderr


def test_the_hpcc_papers_fabric_runs_to_the_end(qedsim):
    # Mostly small flows, and most bytes in large ones. The quick run has the same 56 switches.
    qedsim.write("0 0\n10KB 50\n100KB 80\n1MB 95\n10MB 100\n", "sizes.txt")
    fabric = {"topology": "fat-tree", "pods": 5, "tors_per_pod": 4, "aggs_per_pod": 4, "cores": 16,
              "uplink": {"rate": "400G"},
              "switch": {"ecn": {"kmin": "400KB", "kmax": "1600KB", "pmax": 0.2,
                                 "reference_rate": "100G"}}}
    run = qedsim.run(cluster(320 if SLOW else 40, fabric,
                             {"name": "load", "kind": "flows", "sizes": "sizes.txt", "load": 0.3,
                              "duration": "1ms" if SLOW else "200us"},
                             nic=dcqcn(variant="connectx")))
    assert len(run.results["switches"]) == 56 and run.results["totals"]["drops"] == 0
    assert run.load["messages"] == run.load["flows"] > (2900 if SLOW else 50)


def test_figures_agree_with_the_references():
    cases = [] if SLOW else ["late-joiner-slow", "ecore-25g-3", "connectx-25g-12",
                             "late-joiner-timely", "late-joiner-hpcc", "late-joiner-dctcp"]
    lines = tool(sys.executable, ROOT / "testbench/validation/validate.py", *cases).splitlines()
    assert len(lines) == (96 if SLOW else 21) and all(line.endswith("ok") for line in lines)
