"""Throughput and latency against arithmetic."""

import re

import pytest
from conftest import ROOT, pair

CYCLE_NS = 8 / 3
# Preamble 8, Ethernet 14, IPv4 20, UDP 8, BTH 12, ICRC 4, FCS 4 and gap 12.
OVERHEAD = 82
X4_GBPS = 4 * 8 * 128 / 130


def goodput(qedsim, **keys):
    return qedsim.run(pair(**{"size": "1MiB", "count": 8, **keys})).load["goodput_gbps"]


@pytest.mark.parametrize("op", ["write", "send", "read"])
@pytest.mark.parametrize("mtu", [256, 1024, 4096])
def test_large_messages_fill_the_wire_and_never_exceed_it(qedsim, mtu, op):
    allowed = 100 * mtu / (mtu + OVERHEAD)
    assert 0.97 * allowed < goodput(qedsim, mtu=mtu, op=op) < allowed


@pytest.mark.parametrize("mtu", [1024, 4096])
def test_two_level_page_lists_fill_the_wire_too(qedsim, mtu):
    host = {"two_level_pbl": True}
    assert goodput(qedsim, a=host, b=host, mtu=mtu) > 0.97 * 100 * mtu / (mtu + OVERHEAD)


def test_goodput_follows_the_link_rate(qedsim):
    allowed = 25 * 1024 / (1024 + OVERHEAD)
    assert 0.99 * allowed < goodput(qedsim, top={"fabric": {"link": {"rate": "25G"}}}) < allowed


@pytest.mark.parametrize("max_payload", [128, 256, 512])
def test_narrow_sender_is_limited_by_its_completion_tlps(qedsim, max_payload):
    allowed = X4_GBPS * max_payload / (max_payload + 20)
    host = {"nic": {"pcie": {"lanes": 4, "max_payload": max_payload}}}
    assert 0.985 * allowed < goodput(qedsim, a=host) < allowed


def test_narrow_receiver_is_limited_by_its_write_tlps_and_pauses(qedsim):
    allowed = X4_GBPS * 256 / (256 + 24)
    run = qedsim.run(pair(b={"nic": {"pcie": {"lanes": 4}}}, size="1MiB", count=8))
    assert 0.985 * allowed < run.load["goodput_gbps"] < allowed
    assert run.nic("b")["tx_mac"]["pfc_pauses"] > 0
    assert run.results["totals"]["drops"] == 0


def test_limiter_paces_bits_on_the_wire(qedsim):
    allowed = 10 * 1024 / (1024 + OVERHEAD)
    paced = goodput(qedsim, top={"nic": {"rate_limiter": {"max_rate": "10G"}}})
    assert 0.99 * allowed < paced < allowed


def test_goodput_falls_when_qps_outgrow_the_context_cache(qedsim):
    def with_entries(entries):
        return goodput(qedsim, top={"nic": {"qp_context": {"entries": entries}}}, size="16KiB",
                       count=4, qps=32)
    assert with_entries(2) < 0.6 * with_entries(320)


def documented_cycles():
    """The sum of the manual's table, for each stage."""
    stages = {}
    text = (ROOT / "docs/timing.md").read_text()
    for stage, cycles in re.findall(r"^\| `(\w+)` \|.*\| ([\d.]+) \|$", text, re.MULTILINE):
        stages[stage] = stages.get(stage, 0) + float(cycles)
    return stages


def small_write(qedsim, top=None, **keys):
    return qedsim.run(pair(top=top, op="write", size=64, count=1, start="40us", **keys)).load


def test_small_write_takes_the_documented_cycles(qedsim):
    stages = documented_cycles()
    assert list(stages) == ["doorbell", "fetch", "wire", "cqe"]
    load = small_write(qedsim)
    for stage, cycles in stages.items():
        assert load["stages_ns"][stage] == round(cycles * CYCLE_NS), stage
    assert load["latency_ns"]["max"] == round(sum(stages.values()) * CYCLE_NS)


@pytest.mark.parametrize("top, extra_ns", [
    ({"nic": {"doorbell": {"latency": 9}}}, 8),
    ({"nic": {"parser": {"latency": 9}}}, 2 * 8),
    ({"nic": {"tx_mac": {"latency": 33}}}, 2 * 8),
    ({"nic": {"rx_mac": {"latency": 33}}}, 2 * 8),
    # Six reads go there and back; the doorbell, the payload and the CQE go one way.
    ({"nic": {"pcie": {"latency": "208ns"}}}, 15 * 8),
    ({"fabric": {"link": {"delay": "2us"}}}, 4000),
    ({"fabric": {"switch": {"latency": "400ns"}}}, 800),
])
def test_each_latency_counts_as_often_as_it_is_crossed(qedsim, top, extra_ns):
    base = sum(documented_cycles().values()) * CYCLE_NS
    assert small_write(qedsim, top)["latency_ns"]["max"] == round(base + extra_ns)


def test_interrupt_adds_coalescing_and_the_handler(qedsim):
    stages = small_write(qedsim, completion="interrupt")["stages_ns"]
    assert stages["interrupt"] == 2000 + 32
    # The cycles around the 48 us of coalescing are listed in the manual.
    assert stages["cnq"] == round(48_000 + 10 * CYCLE_NS)
