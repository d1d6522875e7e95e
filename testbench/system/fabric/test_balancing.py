"""How switches choose among equal paths: by flow, by flowlet, by packet or by queue length."""

from collections import Counter

import pytest
from fabric_helpers import assert_kernel_modes_agree, cluster, frames_out, rows, verbs

LINE_GBPS = 100 * 1024 / 1106
MODES = ["flowlet", "spray", "adaptive"]


def spines(balancing, **switch):
    return {"topology": "leaf-spine", "aggs_per_pod": 4,
            "switch": {"balancing": balancing, **switch}}


def two_paths(balancing, slow, **switch):
    """h0 is on `left`. `slow` gives the keys of the link from there to `low`."""
    return {"links": [["h0", "left"], ["left", "high"], {"ends": ["left", "low"], **slow},
                      ["high", "right"], ["low", "right"], ["right", "h1"]],
            "switch": {"balancing": balancing, **switch}}


def uplink_frames(run, switch="tor0"):
    return frames_out(run, switch)[1:]


def test_spraying_gives_each_port_one_packet_of_every_round(qedsim):
    run = qedsim.run(cluster(2, spines("spray"), verbs("load", "h0", "h1", size=400 * 1024)))
    assert uplink_frames(run) == [100] * 4


def test_spraying_reaches_every_core_of_a_fat_tree(qedsim):
    fabric = {"topology": "fat-tree", "cores": 4, "switch": {"balancing": "spray"}}
    run = qedsim.run(cluster(4, fabric, verbs("load", "h0", "h3", size=400 * 1024)))
    assert [frames_out(run, f"core{core}")[1] for core in range(4)] == [100] * 4


@pytest.mark.parametrize("gap, paths", [("3us", 4), ("30us", 1)])
def test_a_flow_moves_only_after_the_gap(qedsim, gap, paths):
    # A message follows the last after a round trip over eight cables, which is about 11 us.
    run = qedsim.run(cluster(2, spines("flowlet", flowlet_gap=gap),
                             verbs("load", "h0", "h1", size=8192, count=40, depth=1)))
    assert all(count % 8 == 0 for count in uplink_frames(run))
    assert sum(count != 0 for count in uplink_frames(run)) == paths


def test_the_default_gap_covers_a_queue_and_the_skew(qedsim):
    fabric = two_paths("flowlet", {"rate": "25G", "delay": "501us"})
    run = qedsim.run(cluster(2, fabric, verbs("load", "h0", "h1")))
    # 1 MiB takes 335.5 us at 25 Gb/s.
    assert "flowlet_gap: 836us" in (run.folder / "scenario.yaml").read_text()
    assert "warning" not in run.stderr


def test_adaptive_loads_each_port_by_its_rate(qedsim):
    links = two_paths("adaptive", {"rate": "1G"})
    links["links"][1] = {"ends": ["left", "high"], "rate": "3G"}
    run = qedsim.run(cluster(2, links, verbs("load", "h0", "h1", size=1024, qps=200)))
    assert uplink_frames(run, "left") == pytest.approx([150, 50], abs=2)


@pytest.mark.parametrize("balancing, loses", [("spray", True), ("flowlet", True),
                                              ("adaptive", False)])
def test_only_adaptive_avoids_its_dead_link_before_routes_change(qedsim, balancing, loses):
    run = qedsim.run(cluster(
        2, spines(balancing), verbs("load", "h0", "h1", size=64, qps=32, start="1ms"),
        faults=[{"link": [tor, "agg0"], "action": "down", "at": "900us"}
                for tor in ("tor0", "tor1")]))
    assert (run.results["totals"]["drops"] > 0) == loses
    assert uplink_frames(run)[0] == 0 and run.load["messages"] == 32


def test_adaptive_avoids_a_paused_port(qedsim):
    # The path through `low` is slow only at its second link, which `left` learns from pauses alone.
    def through_low(balancing):
        fabric = two_paths(balancing, {}, buffer="400KB")
        fabric["links"][4] = {"ends": ["low", "right"], "rate": "1G"}
        run = qedsim.run(cluster(2, fabric, verbs("load", "h0", "h1", op="send", transport="ud",
                                                  count=600)))
        assert run.results["totals"]["pfc_pauses"] > 0 and run.results["totals"]["drops"] == 0
        return uplink_frames(run, "left")[1]

    assert through_low("spray") == 300
    assert through_low("adaptive") < 200


@pytest.mark.parametrize("balancing", MODES)
def test_it_repeats_in_all_kernel_modes_with_pauses_and_rerouting(qedsim, balancing):
    fabric = {**spines(balancing, buffer="600KB"), "aggs_per_pod": 2, "reroute_after": "3us"}
    run = assert_kernel_modes_agree(qedsim, cluster(
        4, fabric, verbs("load", "h", "h3", size="150KB", start="100us", ack_timeout="1ms"),
        faults=[{"link": ["tor1", "agg0"], "action": "down", "at": "112us", "for": "9us"}]))
    assert run.results["totals"]["pfc_pauses"] > 0


@pytest.mark.parametrize("load", [{"op": "write"}, {"op": "read"}, {"op": "send", "connect": "cm"}])
def test_go_back_n_is_slow_but_right_and_the_wire_checker_blames_no_nic(qedsim, load):
    run = qedsim.run(cluster(2, two_paths("spray", {"delay": "1500ns"}),
                             verbs("load", "h0", "h1", size="10KB", count=4, **load)), "--pcap")
    assert "`balancing: spray` reorders packets, and 'h0' uses go-back-N" in run.stderr
    assert run.results["totals"]["retransmits"] > 0 and run.results["drops"]["overflow"] == 0
    for host, address in ("h0", "10.0.0.1"), ("h1", "10.0.0.2"):
        for place in [], ["--at", address]:
            check = qedsim("decode", "--check", *place, run.folder / f"{host}.nic0.pcap")
            assert check.returncode == 0, check.stdout


def test_iwarp_delivers_what_is_sprayed_and_is_warned(qedsim):
    run = qedsim.run(cluster(2, two_paths("spray", {"delay": "3us"}),
                             verbs("load", "h0", "h1", size="300KB"), nic={"protocol": "iwarp"}))
    assert "'h0' uses TCP" in run.stderr and "go-back-N" not in run.stderr
    assert run.results["totals"]["retransmits"] > 0 and run.load["bytes"] == 300_000


@pytest.mark.parametrize("fabric, message", [
    ({"switch": {"balancing": "spray"}}, "balancing has no effect in a fabric that has only one"),
    ({**spines("flowlet"), "aggs_per_pod": 1}, "only one shortest path"),
    ({**spines("adaptive"), "hosts_per_tor": 2}, "only one shortest path"),
    (spines("spray", flowlet_gap="1us"), "flowlet_gap has no effect without `balancing: flowlet`"),
])
def test_balancing_that_can_have_no_effect_is_refused(qedsim, fabric, message):
    assert message in qedsim.run(cluster(2, fabric, verbs("load", "h0", "h1")), status=2).stderr


def test_equal_paths_may_appear_only_when_a_link_fails(qedsim):
    fabric = two_paths("spray", {}) | {"reroute_after": "10us"}
    fabric["links"].append(["left", "right"])
    scenario = cluster(2, fabric, verbs("load", "h0", "h1", size=8192, start="1ms"))
    qedsim.run(scenario, status=2)
    run = qedsim.run(scenario | {"faults": [{"link": ["left", "right"], "action": "down"}]})
    assert uplink_frames(run, "left") == [4, 4, 0]


def flow_rates(run):
    return [8 * int(flow["bytes"]) / (int(flow["finish_ns"]) - int(flow["start_ns"]))
            for flow in rows(run.folder / "load.flows.csv")]


@pytest.mark.parametrize("balancing", ["spray", "adaptive"])
def test_balancing_by_packet_gives_even_the_slowest_flow_85_percent(qedsim, balancing):
    run = qedsim.run("permutation", "--set", f"fabric.switch.balancing={balancing}",
                     "--set", "nic.recovery=selective")
    assert min(flow_rates(run)) > 85 and "warning" not in run.stderr


def test_ecmp_slows_a_permutation_by_its_collisions(qedsim):
    run = qedsim.run("permutation")
    # A flow has 4 x 977 packets, so a port's count of frames says how many flows it has carried.
    sharing = Counter(count // 3908 for name in run.results["switches"]
                      for count in frames_out(run, name))
    assert max(sharing) >= 2
    rates = flow_rates(run)
    assert min(rates) == pytest.approx(LINE_GBPS / max(sharing), rel=0.1)
    assert max(rates) > 0.9 * LINE_GBPS
