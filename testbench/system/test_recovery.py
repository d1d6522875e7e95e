"""RC on paths that are lossy, slow, paused or long."""

import pytest
from conftest import SLOW, incast, pair, records
from fabric_helpers import assert_kernel_modes_agree, cluster, verbs

SEEDS = range(1, 31 if SLOW else 3)
LONG_CABLE = {"topology": "direct", "link": {"delay": "2ms"}}
PFC_TYPE = bytes([0x88, 0x08])


def lossy(buffer, seed=1):
    return {"fabric": {"switch": {"pfc": False, "buffer": buffer}}, "seed": seed}


def timeouts(run):
    return sum(run.nic(host)["requester"]["timeouts"] for host in run.results["hosts"])


@pytest.mark.parametrize("op", ["write", "send", "read"])
@pytest.mark.parametrize("senders", [2, 5, 16, 64] if SLOW else [16])
def test_every_sender_of_a_lossy_incast_finishes(qedsim, senders, op):
    ends = {"from": "dst", "to": "src"} if op == "read" else {}
    run = qedsim.run(incast(senders, lossy("64KiB"), op=op, size="100KB", count=2, **ends))
    assert timeouts(run) > 0
    assert (run.load["bytes"], run.load["mismatched_bytes"]) == (senders * 200_000, 0)


def test_64_senders_with_a_short_timeout_get_out_of_each_others_way(qedsim):
    run = qedsim.run(incast(64, lossy("32KiB"), size="32KB", ack_timeout="1ms"))
    assert timeouts(run) > 0 and run.load["bytes"] == 64 * 32_000


def test_two_packets_an_attempt_are_progress(qedsim):
    """Of each attempt only the first two packets arrive, so the responder never sees a gap."""
    faults = [{"link": "a", "direction": "tx", "action": "drop", "match": {"psn": psn},
               "nth": list(range(1, psn // 2 + 1))} for psn in range(2, 12)]
    run = qedsim.run(pair(top={"faults": faults}, size=12 * 1024, retry_count=2))
    assert run.load["bytes"] == 12 * 1024 and timeouts(run) >= 5


@pytest.mark.parametrize("rate, ack_timeout", [("1Mbps", "64ms"), ("100Mbps", "1ms")])
def test_time_in_the_senders_own_port_is_not_held_against_the_peer(qedsim, rate, ack_timeout):
    """The transmit window takes 280 ms or 2.8 ms to leave, and the round trip far less."""
    run = qedsim.run(pair(top={"fabric": {"link": {"rate": rate}}}, size="100KB", qps=2,
                          ack_timeout=ack_timeout, retry_count=0))
    assert (timeouts(run), run.load["bytes"]) == (0, 200_000)


def test_a_pause_longer_than_the_ack_timeout_costs_no_retry(qedsim):
    """The resume is lost, so h0 stays paused for 65535 quanta, which is 33.5 ms."""
    load = {"size": "200KB", "ack_timeout": "4ms", "retry_count": 0}
    run = qedsim.run(cluster(
        3, {"link": {"rate": "1Gbps"}, "switch": {"buffer": "256KiB"}},
        verbs("load", "h0", "h2", **load), verbs("other", "h1", "h2", **load),
        faults=[{"link": "h0", "action": "drop", "match": {"type": "pfc"}, "nth": 2}]))
    assert timeouts(run) == 0 and run.load["finish_ns"] > 33_500_000


def test_the_ack_timeout_runs_from_the_packets_last_bit(qedsim):
    top = {"fabric": {"link": {"rate": "1Mbps"}},
           "faults": [{"link": "a", "direction": "tx", "action": "drop", "nth": 1}]}
    run = qedsim.run(pair(top=top, size=1024), "--pcap")
    first, again = [meta.sec * 10**9 + meta.usec
                    for data, meta in records(run.folder / "a.nic0.pcap") if len(data) > 1024]
    on_the_wire_ns = (1024 + 82 + 16) * 8000
    assert again - first == pytest.approx(on_the_wire_ns + 64_000_000, abs=3000)


@pytest.mark.parametrize("senders", [2, 3, 4])
def test_equal_senders_share_the_losses_as_the_seed_has_it(qedsim, senders):
    def retransmits(seed):
        run = qedsim.run(incast(senders, lossy("128KiB", seed), size="256KiB", start="1ms"))
        nics = [run.nic(f"src{n}")["requester"] for n in range(senders)]
        assert all(nic["retries"] > 0 for nic in nics)
        return tuple(nic["retransmits"] for nic in nics)

    assert len({retransmits(seed) for seed in SEEDS}) > 1


def test_losses_are_the_same_in_all_kernel_modes(qedsim):
    run = assert_kernel_modes_agree(qedsim, incast(
        3, lossy("32KiB"), size="30KB", ack_timeout="1ms", start="100us"))
    assert run.results["totals"]["drops"] > 0


@pytest.mark.parametrize("outage", ["10ns", "50us"])
def test_a_flap_ends_a_nics_pause(qedsim, outage):
    """2 x 200 KB take 3.5 ms at 1 Gb/s, and a pause that nobody ends takes 33.5 ms."""
    load = {"size": "200KB", "ack_timeout": "4ms"}
    run = qedsim.run(cluster(
        3, {"link": {"rate": "1Gbps"}, "switch": {"buffer": "256KiB"}},
        verbs("load", "h0", "h2", **load), verbs("other", "h1", "h2", **load),
        faults=[{"link": "h0", "action": "down", "after": {"match": {"type": "pfc"}},
                 "for": outage}]))
    assert run.load["finish_ns"] < 15_000_000


@pytest.mark.parametrize("topology", ["direct", "star"])
def test_a_nic_that_is_still_full_pauses_its_peer_again_after_a_flap(qedsim, topology):
    top = {"fabric": {"topology": topology},
           "faults": [{"name": "flap", "link": "b", "action": "down", "for": "2us",
                       "after": {"match": {"type": "pfc"}}}]}
    run = qedsim.run(pair(b={"nic": {"pcie": {"lanes": 1}}}, top=top, size="1MB",
                          ack_timeout="4ms"), "--pcap")
    assert run.nic("b")["rx_mac"]["dropped_overflow"] == 0
    first, again = [(meta.sec * 10**9 + meta.usec, data) for data, meta
                    in records(run.folder / "b.nic0.pcap") if data[12:14] == PFC_TYPE][:2]
    assert again[1] == first[1] and again[0] - first[0] < 5000


def test_a_switch_that_is_still_full_pauses_its_peer_again_after_a_flap(qedsim):
    fabric = {"links": [["h0", "sw"], {"ends": ["sw", "h1"], "rate": "1Gbps"}],
              "switch": {"buffer": "512KiB", "pause_threshold": 1}}
    run = qedsim.run(cluster(
        2, fabric, verbs("load", "h0", "h1", size="1MB"),
        faults=[{"link": "h0", "action": "down", "after": {"match": {"type": "pfc"}},
                 "for": "2us"}]))
    assert run.results["switches"]["sw"]["dropped_overflow"] == 0


@pytest.mark.parametrize("op", ["write", "send", "write_imm"])
def test_all_of_a_deep_queue_is_in_flight_at_once(qedsim, op):
    """The round trip is 4 ms, so any limit below the depth would cost a second one."""
    run = qedsim.run(pair(top={"fabric": LONG_CABLE}, op=op, size=8, count=200, depth=200))
    assert 4_000_000 < run.load["latency_ns"]["max"] < 4_100_000


@pytest.mark.parametrize("op", ["write", "send"])
def test_all_of_a_deep_iwarp_queue_is_in_flight_once_tcps_window_has_opened(qedsim, op):
    top = {"fabric": LONG_CABLE,
           "nic": {"protocol": "iwarp", "tcp_offload": {"initial_rto": "1s", "min_rto": "1s"}}}
    run = qedsim.run(pair(top=top, op=op, size=8, count=2000, depth=200))
    assert 4_000_000 < run.load["latency_ns"]["p50"] < 4_100_000


@pytest.mark.parametrize("op", ["write", "send"])
def test_a_deep_queue_recovers_from_loss(qedsim, op):
    depth = 32767 if SLOW else 1000
    top = {"fabric": {"link": {"delay": "1ms"}},
           "faults": [{"link": "a", "direction": "tx", "action": "drop", "nth": [100, 2 * depth]}]}
    run = qedsim.run(pair(top=top, op=op, size=64, count=3 * depth, depth=depth))
    assert (run.load["bytes"], run.load["mismatched_bytes"]) == (3 * depth * 64, 0)
    assert run.results["totals"]["retransmits"] >= depth - 100


def test_a_flow_fills_a_long_path(qedsim):
    """10 MB take 0.9 ms at line rate, and each window of 4 MiB would take a round trip of 4 ms."""
    qedsim.write("1\n0 1 0 100 10000000 0\n", "flows.txt")
    run = qedsim.run(cluster(2, LONG_CABLE, {"name": "load", "kind": "flows", "file": "flows.txt"}))
    assert run.load["slowdown"]["max"] < 1.01


def test_a_depth_that_no_queue_holds_is_refused(qedsim):
    run = qedsim.run(pair(op="flush", size=8, count=20000, depth=16384), status=2)
    assert "the limit is 16383" in run.stderr
