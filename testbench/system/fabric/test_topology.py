"""Shapes of fabric, and the routes through them."""

import pytest
from fabric_helpers import assert_kernel_modes_agree, cluster, frames_out, rows, verbs

LEAF_SPINE = {"topology": "leaf-spine", "tors_per_pod": 2, "aggs_per_pod": 2}
FAT_TREE = {"topology": "fat-tree", "pods": 2, "tors_per_pod": 2, "aggs_per_pod": 2, "cores": 4,
            "hosts_per_tor": 2}
# As the ns-3 model's own files are: a switch among the hosts, CRLF, and notes at the end.
TOPOLOGY = ("6 3 5\r\n0 4 5 \r\n1 0 100Gbps 0.001ms 0\r\n2 0 25Gbps 1000ns 0.000000\r\n"
            "3 5 10Gbps 2us 0\r\n0 4 400Gbps 1us 0\r\n4 5 400Gbps 1us 0\r\n"
            "0 9 25Gbps 0.001ms 0\r\n\r\nFirst line: total node #, switch node #, link #\r\n")


def test_each_tier_adds_its_hops(qedsim):
    def latency(target):
        fabric = {**FAT_TREE, "uplink": {"rate": "400G", "delay": "3us"}}
        return qedsim.run(cluster(8, fabric, verbs("load", "h0", target, size=0))) \
            .load["latency_ns"]["max"]

    # Two more uplinks each way, and 2 ns on each for the frame.
    near, pod, far = map(latency, ["h1", "h2", "h7"])
    assert pod - near == pytest.approx(4 * 3002, abs=6)
    assert far - pod == pytest.approx(4 * 3002, abs=6)


def test_connections_spread_over_all_cores_and_stay_in_order(qedsim):
    run = qedsim.run(cluster(8, FAT_TREE, verbs("load", "h0", "h7", qps=256, size=4096)))
    assert run.results["totals"]["retransmits"] == 0
    towards_h7 = [frames_out(run, f"core{core}")[1] for core in range(4)]
    # 256 draws of four packets each: a mean of 64 to a core, and a deviation of 7.
    assert sum(towards_h7) == 1024
    assert all(count % 4 == 0 and 36 <= count // 4 <= 92 for count in towards_h7)


def test_an_uplink_is_a_bottleneck_at_its_own_rate(qedsim):
    fabric = {**LEAF_SPINE, "aggs_per_pod": 1, "uplink": {"rate": "10G"}}
    run = qedsim.run(cluster(2, fabric, verbs("load", "h0", "h1", size="1MB", count=4)))
    assert run.load["goodput_gbps"] == pytest.approx(10 * 1024 / 1106, rel=0.01)
    assert run.load["slowdown"]["max"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("fabric, link", [(LEAF_SPINE, ["tor1", "agg1"]),
                                          (FAT_TREE, ["agg2", "core0"])])
def test_all_switches_route_around_a_dead_link(qedsim, fabric, link):
    def scenario(reroute_after):
        load = verbs("load", "h0", "h7", qps=16, size=8192, count=4, ack_timeout="1ms",
                     retry_count=2, start="1ms")
        return cluster(8, {**fabric, "reroute_after": reroute_after}, load,
                       faults=[{"link": link, "action": "down", "at": "1010us"}])

    run = qedsim.run(scenario("500us"))
    assert run.results["totals"]["drops"] > 0
    assert run.load["bytes"] == 16 * 8192 * 4
    assert qedsim.run(scenario("1s"), status=1).load["status"] == "retry_exceeded"


def test_a_link_that_comes_back_is_used_again(qedsim):
    run = qedsim.run(cluster(
        2, {**LEAF_SPINE, "reroute_after": "100us"},
        verbs("load", "h0", "h1", qps=16, size=64, start="2ms"),
        faults=[{"link": ["tor0", "agg1"], "action": "down", "at": "1ms", "for": "500us"}]))
    assert run.results["totals"]["drops"] == 0
    assert frames_out(run, "agg1")[1] > 0


def test_rerouting_is_the_same_in_all_kernel_modes(qedsim):
    run = assert_kernel_modes_agree(qedsim, cluster(
        2, {**LEAF_SPINE, "reroute_after": 0, "uplink": {"delay": "300ns"}},
        verbs("load", "h0", "h1", qps=4, size="30KB", count=4, start="100us", ack_timeout="1ms"),
        faults=[{"link": ["tor1", "agg0"], "action": "down", "at": "110us", "for": "9us"},
                {"link": ["tor1", "agg1"], "action": "down", "at": "123us", "for": "4us"}]))
    assert run.results["totals"]["drops"] > 0


def test_a_topology_file_gives_rates_delays_and_node_numbers(qedsim):
    qedsim.write(TOPOLOGY, "topology.txt")
    qedsim.write("1\n2 3 3 100 2000000 0\n", "flows.txt")
    run = qedsim.run(cluster(3, {"file": "topology.txt"},
                             {"name": "load", "kind": "flows", "file": "flows.txt"}))
    assert list(run.results["switches"]) == ["tor0", "agg0", "tor1"]
    [flow] = rows(run.folder / "load.flows.csv")
    assert (flow["from"], flow["to"]) == ("h1", "h2")
    # A full packet crosses the three faster links first, and a frame of 84 bytes comes back.
    ideal_ns = (2 * 5000 + (2_000_000 + 1954 * 82 + 84) * 8 / 10
                + (1106 + 84) * 8 * (1 / 25 + 2 / 400))
    taken_ns = int(flow["finish_ns"]) - int(flow["start_ns"])
    assert float(flow["slowdown"]) == pytest.approx(taken_ns / ideal_ns, abs=1e-4)
    assert 1 < taken_ns / ideal_ns < 1.01
    again = qedsim.run(run.folder / "scenario.yaml")
    assert again.outputs() == run.outputs()


def test_a_files_error_rate_loses_frames_in_both_directions(qedsim):
    qedsim.write("3 1 2\n2\n0 2 100Gbps 1us 0.01\n1 2 100Gbps 1us 0\n", "topology.txt")
    for source, target in ("h0", "h1"), ("h1", "h0"):
        run = qedsim.run(cluster(2, {"file": "topology.txt"},
                                 verbs("load", source, target, size="2MB", ack_timeout="1ms")))
        sent = run.results["totals"]["data_packets"]
        assert 0.005 < run.results["switches"]["sw0"]["dropped_link_error"] / sent < 0.02
        assert run.load["bytes"] == 2_000_000


def test_links_in_the_scenario_make_switches_and_repeat(qedsim):
    links = [["h0", "left"], {"ends": ["left", "right"], "rate": "5G"}, ["right", "h1"]]
    run = qedsim.run(cluster(2, {"links": links}, verbs("load", "h0", "h1", size="2MB")))
    assert run.load["goodput_gbps"] == pytest.approx(5 * 1024 / 1106, rel=0.01)
    assert qedsim.run(run.folder / "scenario.yaml").outputs() == run.outputs()


@pytest.mark.parametrize("fabric, message", [
    ({"pods": 2}, "pods: has no use in a star topology"),
    ({"topology": "custom"}, "needs either file or links"),
    ({**LEAF_SPINE, "cores": 2}, "its spines are aggs_per_pod"),
    ({**LEAF_SPINE, "hosts_per_tor": 1}, "the 2 tors hold 2 hosts, and there are 3"),
    ({**FAT_TREE, "cores": 0}, "at least one"),
    ({**FAT_TREE, "pods": 4096}, "the limits are 8192"),
    ({"links": [["h0", "s"], ["h1", "s"]]}, "host 'h2' has no link"),
    ({"links": [["h0", "s"], ["h1", "s"], ["h22", "s"]]}, "the nearest name is 'h2'"),
    ({"links": [["h0", "s"], ["h0", "s"]]}, "second link for host 'h0'"),
    ({"links": [["h0", "h1"], ["h2", "s"], ["s", "t"], ["s", "t"]]}, "no path from 'h0' to 'h2'"),
    ({"links": [["h0"]]}, "a link is [A, B]"),
    ({"links": [{"ends": ["h0", "s"], "rate": "400G"}]}, "a NIC's port runs at"),
    ({"switch": {"ecn": {"kmin": "1MB", "kmax": "200KB"}}}, "is above kmax"),
    ({"switch": {"ecn": {"pmax": "20"}}}, "the range is 0 to 1"),
])
def test_impossible_fabrics_are_refused(qedsim, fabric, message):
    run = qedsim.run(cluster(3, fabric, verbs("load", "h0", "h1")), status=2)
    assert "s.yaml:1:" in run.stderr and message in run.stderr


@pytest.mark.parametrize("old, new, message", [
    ("6 3 5", "7 3 5", ":1:1: the file has 4 hosts, and the scenario has 3"),
    ("6 3 5", "6 3", ":1:1: expected 'NODES SWITCHES LINKS'"),
    ("6 3 5", "6 3 6", ":8:3: the nodes are numbered from 0 to 5"),
    ("0 4 5 ", "0 4 4", ":2:5: this switch is listed twice"),
    ("25Gbps 1000ns", "25Gbps 1000", ":4:12:"),
    ("10Gbps 2us 0", "10Gbps 0ns 0", ":5:1: a link's delay is"),
    ("10Gbps 2us 0", "10Gbps 2us 7", ":5:16: an error rate is at most 1"),
    (TOPOLOGY, "", ":1:1: the file ends"),
])
def test_bad_topology_files_say_where(qedsim, old, new, message):
    qedsim.write(TOPOLOGY.replace(old, new), "topology.txt")
    run = qedsim.run(cluster(3, {"file": "topology.txt"}, verbs("load", "h0", "h1")), status=2)
    assert "topology.txt" + message in run.stderr
