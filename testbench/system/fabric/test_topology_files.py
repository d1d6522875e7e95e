"""Topology files with several links to a host, and those of SimAI and htsim."""

import pytest
from fabric_helpers import cluster, frames_out, rows, verbs

# Two planes. Each host's first link is to switch 2.
DUAL = "4 2 4\n2 3\n0 2 100Gbps 1us 0\n1 2 100Gbps 1us 0\n3 1 10Gbps 1us 0\n0 3 25Gbps 1us 0\n"
# Two servers of two GPUs, with an NVSwitch each, a tor for each rail, and one spine.
SIMAI = ("9 2 2 3 10 H100\n4 5 6 7 8 \n"
         + "".join(f"{gpu} {4 + gpu // 2} 2880Gbps 0.000025ms 0\n"
                   f"{gpu} {6 + gpu % 2} 100Gbps 0.0005ms 0\n" for gpu in range(4))
         + "6 8 400Gbps 0.0005ms 0\n7 8 400Gbps 0.0005ms 0\n")
HTSIM = """\
# Two pods of two tors and two aggs, and four cores.
Nodes 16
Tiers 3
Podsize 8

Tier 0
Downlink_speed_Gbps 100
Radix_Down 4
Radix_Up 2
Oversubscribed 2
Downlink_Latency_ns 1000
Switch_Latency_ns 0

Tier 1
Downlink_speed_Gbps 100
Radix_Down 2
Radix_Up 4
Downlink_Latency_ns 2000

Tier 2
Downlink_speed_Gbps 50
Radix_Down 4
Bundle 2
Downlink_Latency_ns 3000
"""


def run_on(qedsim, text, hosts, *workloads, status=0, host=None, **fabric):
    qedsim.write(text, "topology.txt")
    scenario = cluster(hosts, {"file": "topology.txt", **fabric},
                       *(workloads or [verbs("load", "h0", "h1", size=64)]))
    scenario["hosts"][0].update(host or {})
    return qedsim.run(scenario, status=status)


def busy(run):
    return [name for name in run.results["switches"] if any(frames_out(run, name))]


@pytest.mark.parametrize("host, fabric", [({}, {}), ({"nics": 2}, {"format": "conweave"})])
def test_each_link_of_a_host_is_a_nic(qedsim, host, fabric):
    run = run_on(qedsim, DUAL, 2, verbs("load", "h0.nic1", "h1.nic1", size="2MB"), host=host,
                 **fabric)
    assert run.load["goodput_gbps"] == pytest.approx(10 * 1024 / 1106, rel=0.01)
    assert busy(run) == ["tor1"]
    assert qedsim.run(run.folder / "scenario.yaml").outputs() == run.outputs()


def test_the_members_of_a_group_may_differ_in_their_links(qedsim):
    run = run_on(qedsim, "3 1 3\n2\n0 2 100G 1us 0\n1 2 100G 1us 0\n1 2 100G 1us 0\n", 2,
                 verbs("load", "h.nic*", "h0", size=64))
    assert [flow["from"] for flow in rows(run.folder / "load.flows.csv")] == ["h1", "h1.nic1"]


@pytest.mark.parametrize("hosts, names", [(4, ["h1", "h3"]), (2, ["h0.nic1", "h1.nic1"])])
def test_simais_gpus_are_hosts_or_the_nics_of_servers(qedsim, hosts, names):
    qedsim.write("1 3 0 100 5000 0\n", "flows.txt")
    run = run_on(qedsim, SIMAI, hosts, {"name": "load", "kind": "flows", "file": "flows.txt"})
    [flow] = rows(run.folder / "load.flows.csv")
    assert [flow["from"], flow["to"]] == names
    assert list(run.results["switches"]) == ["tor0", "tor1", "agg0"] and busy(run) == ["tor1"]
    assert "topology.txt:1:1: the 2 NVSwitches and their 4 links are left out" in run.stderr
    assert qedsim.run(run.folder / "scenario.yaml").outputs() == run.outputs()


def test_the_gpus_of_one_server_talk_through_the_fabric(qedsim):
    assert busy(run_on(qedsim, SIMAI, 4, format="simai")) == ["tor0", "tor1", "agg0"]


def test_htsims_tree_has_its_radixes_and_bundles(qedsim):
    run = run_on(qedsim, HTSIM, 16, verbs("load", "h3", "h4", size=64, qps=16), format="htsim")
    ports = {name: len(frames_out(run, name)) for name in run.results["switches"]}
    assert ports == {f"{tier}{n}": radix for tier, radix in (("tor", 6), ("agg", 6), ("core", 4))
                     for n in range(4)}
    assert busy(run) == ["tor0", "tor1", "agg0", "agg1"]


def test_htsims_latencies_add_up_along_a_path(qedsim):
    def round_trip(text, target):
        return run_on(qedsim, text, 16, verbs("load", "h0", target, size=0)) \
            .load["latency_ns"]["max"]

    # Each way has two more links, each of which takes 8 ns at 100 Gb/s for these frames.
    near, pod, far = (round_trip(HTSIM, target) for target in ("h1", "h4", "h8"))
    assert pod - near == pytest.approx(4 * 2008, abs=10)
    assert far - pod == pytest.approx(4 * 3016, abs=10)
    slow = HTSIM.replace("Latency_ns 0", "Latency_ns 500") + "Switch_Latency_ns 300\n"
    assert round_trip(slow, "h8") - far == pytest.approx(2 * (500 + 300 + 500), abs=10)


def test_htsims_queue_sizes_are_not_dropped_silently(qedsim):
    run = run_on(qedsim, HTSIM + "Queue_Down 35000\n", 16)
    assert "topology.txt:25:1: queue_down is left out" in run.stderr


@pytest.mark.parametrize("text, hosts, keys, message", [
    (DUAL, 2, {"host": {"nics": 1}}, "nics: is 1, but the topology file gives 'h0' 2 links"),
    ("3 1 18\n2\n1 2 1G 1us 0\n" + "0 2 1G 1us 0\n" * 17, 2, {}, "at most 16 NICs"),
    (DUAL, 2, {"format": "simai"}, ":1:1: expected 'NODES GPUS_PER_SERVER"),
    (SIMAI, 4, {"format": "hpcc"}, ":1:7: expected 'NODES SWITCHES LINKS'"),
    (SIMAI, 3, {}, "the file has 4 GPUs in 2 servers, and the scenario has 3 hosts"),
    (SIMAI.replace("100Gbps", "400Gbps"), 4, {}, ":4:1: a NIC's port runs at"),
    (SIMAI.replace("3 7 100", "3 5 100"), 2, {}, "node 3 is a host, and has no link"),
    (SIMAI.replace("9 2 2", "9 0 2"), 4, {}, ":1:3: a server has 1 to"),
    (HTSIM, 8, {}, ":2:1: the file has 16 hosts, and the scenario has 8"),
    (HTSIM.replace("Bundle", "Bundel"), 16, {}, ":23:1: unknown key 'bundel' here"),
    (HTSIM.replace("Bundle 2", "Bundle 3"), 16, {}, ":23:1: bundle: does not divide the 4 uplinks"),
    (HTSIM.replace("Bundle 2", "Bundle 1"), 16, {}, ":22:1: radix_down: the tier below brings 2"),
    (HTSIM.replace("Bundle 2", "Bundle 0"), 16, {}, ":23:8: the range is 1 to"),
    (HTSIM.replace("Oversubscribed 2\n", ""), 16, {}, "400 Gb/s down and 200 Gb/s up"),
    (HTSIM.replace("Podsize 8", "Podsize 5"), 16, {}, "podsize: does not divide the 16 nodes"),
    (HTSIM.replace("Tiers 3", "Tiers 2"), 16, {}, ":20:6: the tiers are numbered from 0 to 1"),
    (HTSIM.split("Tier 2")[0], 16, {}, ":3:1: tiers: only 2 are described"),
    (HTSIM.replace("Radix_Up 4\n", ""), 16, {}, ":14:1: radix_up: is required"),
    (HTSIM + "Bundle 2\n", 16, {}, ":25:1: this key is given twice"),
], ids=lambda value: value[:24] if isinstance(value, str) else None)
def test_a_file_that_cannot_be_built_says_why(qedsim, text, hosts, keys, message):
    assert message in run_on(qedsim, text, hosts, status=2, **keys).stderr


def test_a_format_needs_a_file(qedsim):
    run = qedsim.run(cluster(2, {"format": "htsim"}, verbs("load", "h0", "h1")), status=2)
    assert "format: needs the key file" in run.stderr
