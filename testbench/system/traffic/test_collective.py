"""The collective workload. Expected times come from the wire's arithmetic."""

import pytest
from conftest import SLOW
from fabric_helpers import assert_kernel_modes_agree, cluster, rows, verbs

GOODPUT = 100 * 1024 / 1106  # Gb/s, which is bits a nanosecond.
ALGORITHMS = "ring", "halving-doubling", "direct"
# The ratio of bus bandwidth to algorithm bandwidth on five ranks, from nccl-tests.
FACTORS = {"all_reduce": 8 / 5, "all_gather": 4 / 5, "reduce_scatter": 4 / 5, "all_to_all": 4 / 5,
           "broadcast": 1}


def collective(ranks, fabric=None, top=None, **keys):
    return cluster(ranks, fabric or {}, {"name": "load", "kind": "collective", **keys},
                   **(top or {}))


def taken_ns(load):
    return load["finish_ns"] - load["start_ns"]


def flows_of(run):
    return rows(run.folder / "load.flows.csv")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("op", FACTORS)
def test_each_works_on_five_hosts_with_a_size_that_does_not_divide(qedsim, op, algorithm):
    load = qedsim.run(collective(5, op=op, algorithm=algorithm, size=70_001, count=2)).load
    assert (load["messages"], load["mismatched_bytes"]) == (2 * 5, 0)
    assert load["algorithm_gbps"] == pytest.approx(2 * 70_001 * 8 / taken_ns(load), rel=1e-3)
    assert load["bus_gbps"] == pytest.approx(FACTORS[op] * load["algorithm_gbps"], rel=1e-3)


@pytest.mark.parametrize("ranks, size", [(8, 2**20), *([(64, 2**23)] if SLOW else [])])
def test_a_ring_all_reduce_takes_the_time_worked_out_by_hand(qedsim, ranks, size):
    load = qedsim.run(collective(ranks, size=size)).load
    assert load["bytes"] == 2 * (ranks - 1) * size
    assert 1 < taken_ns(load) / (2 * (ranks - 1) / ranks * size * 8 / GOODPUT) < 1.1


def test_a_small_ring_takes_a_latency_for_each_step_and_halving_has_fewer(qedsim):
    def steps(algorithm):
        """Two cables of 50 us hide the hosts' time. The last ACK takes one more."""
        scenario = collective(8, {"link": {"delay": "50us"}}, algorithm=algorithm, size=64)
        return taken_ns(qedsim.run(scenario).load) // 100_000 - 1

    assert [steps(algorithm) for algorithm in ALGORITHMS] == [2 * 7, 2 * 3, 2]


def test_ranks_follow_the_list_and_may_be_any_nic(qedsim):
    scenario = collective(3, hosts=["h2", "h0.nic1", "h1"], op="broadcast", size=5000)
    scenario["hosts"][0]["nics"] = 2
    assert [(flow["from"], flow["to"], flow["bytes"]) for flow in flows_of(qedsim.run(scenario))] \
        == [("h2", "h0.nic1", "5000"), ("h0.nic1", "h1", "5000")]


@pytest.mark.parametrize("nic, keys", [
    ({}, {"ack_timeout": "1ms"}), ({}, {"connect": "cm", "ack_timeout": "1ms"}),
    ({"protocol": "iwarp"}, {}), ({"protocol": "iwarp", "iwarp": {"mpa_revision": 1}}, {})])
def test_credits_keep_a_long_stream_whole_under_loss(qedsim, nic, keys):
    """Each QP carries 268 messages through 48 slots, and each cable loses frames."""
    faults = [{"link": "h", "action": "drop", "probability": 0.01, "at": "1s"}]
    run = qedsim.run(collective(3, top={"nic": nic, "faults": faults}, size=3000, count=67,
                                chunk="8KiB", start="1s", **keys))
    assert run.load["bytes"] == 67 * 2 * 2 * 3000
    assert run.results["totals"]["retransmits"] > 0


def test_a_dead_link_ends_all_ranks_and_skips_what_comes_after(qedsim):
    scenario = collective(4, top={"faults": [{"link": "h2", "action": "drop", "at": "1020us"}]},
                          start="1ms", ack_timeout="1ms")
    scenario["workloads"].append(verbs("next", "h0", "h1", after="load"))
    run = qedsim.run(scenario, status=1)
    assert [load["status"] for load in run.results["workloads"].values()] \
        == ["retry_exceeded", "skipped"]
    assert [flow["status"] for flow in flows_of(run)] \
        == ["aborted", "retry_exceeded", "retry_exceeded", "aborted"]


def test_in_the_background_it_repeats_until_the_foreground_ends(qedsim):
    scenario = collective(3, size="30KB", background=True, start="1ms")
    scenario["workloads"].append(verbs("main", "h0", "h1", start="1200us"))
    run = qedsim.run(scenario)
    assert run.load["messages"] > 3 * 4
    assert 1_200_000 < run.load["finish_ns"] < 1_250_000


def test_no_step_waits_for_the_out_of_band_channel(qedsim):
    def taken(shortest):
        links = [{"ends": [f"h{host}", "sw"], "delay": delay}
                 for host, delay in enumerate(["5us", "5us", "5us", shortest])]
        return taken_ns(qedsim.run(collective(4, {"links": links}, hosts=["h0", "h1", "h2"],
                                              size="100KB", start="1ms")).load)

    assert taken("5us") == taken("100ns")


def test_it_is_the_same_in_all_kernel_modes(qedsim):
    assert_kernel_modes_agree(qedsim, collective(3, size="20KB", algorithm="direct", count=2))


@pytest.mark.parametrize("keys, message", [
    ({"hosts": "h1"}, "hosts: a collective needs two or more hosts"),
    ({"hosts": ["h", "h1"]}, "hosts: names 'h1' twice"),
    ({"hosts": ["h0", "j1"]}, "hosts: unknown host 'j1'; the nearest is 'h1'"),
    ({"size": "1TiB", "algorithm": "direct"}, "lower size, or use a ring"),
])
def test_what_cannot_run_is_refused(qedsim, keys, message):
    assert message in qedsim.run(collective(4, **keys), status=2).stderr
