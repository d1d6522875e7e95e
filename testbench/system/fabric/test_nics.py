"""Workloads on any NIC of a host, and fabrics with rails."""

import pytest
from batch_helpers import page_data
from conftest import ROOT, frames
from fabric_helpers import assert_kernel_modes_agree, frames_out, rows, verbs
from test_driver import example

LINE_GBPS = 100 * 1024 / 1106
RPING = ["rping", "-V", "-C", 3]


def two(*workloads, nics=2, **top):
    return {"hosts": [{"name": "a", "nics": nics}, {"name": "b", "nics": nics}],
            "workloads": list(workloads), **top}


def group(count, nics, *workloads, **top):
    return {"hosts": [{"name": "h", "count": count, "nics": nics}],
            "workloads": list(workloads), **top}


def senders(run):
    """The NICs that have sent a frame."""
    return {f"{host}.{name}" for host, parts in run.results["hosts"].items()
            for name, nic in parts.items() if "tx_mac" in nic and nic["tx_mac"]["frames"] != 0}


def pairs(run, workload="load"):
    return [(flow["from"], flow["to"]) for flow in rows(run.folder / f"{workload}.flows.csv")]


@pytest.mark.parametrize("protocol, keys", [
    ("roce-v2", {"op": "write"}), ("roce-v2", {"op": "read", "connect": "cm"}),
    ("roce-v1", {"op": "send", "pattern": "pingpong", "completion": "interrupt", "connect": "cm"}),
    ("roce-v2", {"op": "send", "transport": "ud", "connect": "cm"}), ("iwarp", {"op": "send"}),
    ("roce-v2", {"kind": "nfs", "bytes": "100KB"}), ("iwarp", {"kind": "nfs", "bytes": "100KB"})])
@pytest.mark.parametrize("source, target", [("a.nic1", "b.nic2"), ("a.nic2", "a.nic0")])
def test_a_workload_uses_only_the_nics_that_it_names(qedsim, protocol, keys, source, target):
    run = qedsim.run(two(verbs("load", source, target) | keys, nics=3, nic={"protocol": protocol}))
    assert senders(run) == {source, target}
    assert pairs(run) == [(source, target.removesuffix(".nic0"))]
    assert run.load["bytes"] > 0


def test_each_nic_has_its_own_link_and_its_own_stages(qedsim):
    run = qedsim.run(two(*(verbs(f"w{nic}", f"a.nic{nic}", f"b.nic{nic}", size="1MB", count=4)
                           for nic in range(2))), "--report")
    first, second = run.results["workloads"].values()
    assert second["goodput_gbps"] == pytest.approx(LINE_GBPS, rel=0.04)
    assert second["stages_ns"] == pytest.approx(first["stages_ns"], rel=0.01)
    for nic, workload in enumerate(page_data(run.folder / "report.html")["workloads"]):
        assert workload["bottleneck"]["scope"][1:] == f".nic{nic}"


def test_smc_starts_on_the_named_nic_and_fails_over_to_another(qedsim):
    load = {"name": "load", "kind": "smc", "from": "a.nic5", "to": "b.nic5", "bytes": "8MB"}
    run = qedsim.run(two(load, nics=6, faults=[
        {"link": "a.nic0", "action": "down"}, {"link": "a.nic5", "action": "down", "at": "700us"}]))
    assert (run.load["fallbacks"], run.load["failovers"]) == (0, 1)


def test_flows_are_drawn_for_nics_and_listed_by_their_names(qedsim):
    qedsim.write("0 0\n9000 100\n", "sizes.txt")
    qedsim.write("h0.nic2 h1.nic0 0 100 5000 0\n", "flows.txt")
    run = qedsim.run(group(
        2, 3, {"name": "load", "kind": "flows", "file": "flows.txt"},
        {"kind": "flows", "from": "h.nic1", "to": "h.nic1", "sizes": "sizes.txt", "load": 0.5,
         "duration": "10us"}))
    assert senders(run) == {"h0.nic2", "h1.nic0", "h0.nic1", "h1.nic1"}
    assert pairs(run) == [("h0.nic2", "h1")]


def test_frames_leave_by_the_named_nic(qedsim):
    capture = ROOT / "traces/linux/roce-ud.pcap"
    run = qedsim.run(two({"kind": "frames", "host": "a.nic1", "file": str(capture)}), "--pcap")
    assert senders(run) == {"a.nic1"}
    assert len(frames(run.folder / "a.nic1.pcap")) == len(frames(capture))


def test_each_nic_may_have_a_driver_of_the_users(qedsim):
    example(qedsim)
    ends = ["a.nic1", "a"]
    run = qedsim.run(two(*({"kind": "driver", "host": own, "library": "greet.so", "args": [peer]}
                           for own, peer in (ends, ends[::-1]))), "--log", "*.driver=info")
    assert "a.nic0.driver: received 'hello from a.nic1'" in run.stderr
    assert senders(run) == {"a.nic0", "a.nic1"}


@pytest.mark.parametrize("server", ["b.nic1", "a.nic0"])
def test_a_program_finds_the_named_nic_as_its_device(qedsim, server):
    run = qedsim.run(two(
        {"kind": "program", "host": server, "command": [*RPING, "-s"]},
        {"kind": "program", "host": "a.nic1", "command": [*RPING, "-c", "-a", f"@{server}@"]}))
    assert senders(run) == {server, "a.nic1"}


def test_ssh_reaches_each_nic_by_its_name(qedsim):
    script = "for h in b b-nic1 a.nic1; do ssh $h 'hostname; cat /sys/class/net/eth0/address'; done"
    run = qedsim.run(two({"name": "load", "kind": "program", "host": "a",
                          "command": ["sh", "-c", script]}))
    assert (run.folder / "load.stdout").read_text().split() == [
        "b", "02:00:00:00:00:02", "b-nic1", "02:00:00:01:00:02", "a-nic1", "02:00:00:01:00:01"]


def test_a_wildcard_is_every_nic_in_order(qedsim):
    run = qedsim.run(two(verbs("load", "a.nic*", "b.nic*", pairing="index", size=64), nics=16))
    assert pairs(run) == [("a", "b")] + [(f"a.nic{n}", f"b.nic{n}") for n in range(1, 16)]


@pytest.mark.parametrize("seed", range(4))
def test_a_permutation_between_rails_leaves_each_host(qedsim, seed):
    load = verbs("load", "h.nic1", "h.nic0", pairing="permutation", size=64)
    assert pairs(qedsim.run(group(2, 2, load, seed=seed))) == [("h0.nic1", "h1"), ("h1.nic1", "h0")]


def test_faults_strike_only_the_named_nics(qedsim):
    loads = [verbs(f"w{n}", f"h0.nic{n}", f"h1.nic{n}", size="4KB", ack_timeout="1ms")
             for n in range(3)]
    run = assert_kernel_modes_agree(qedsim, group(2, 3, *loads, faults=[
        {"link": "h.nic1", "action": "drop", "nth": 2},
        {"host": "h0.nic2", "ramrod": "create_qp", "action": "fail"}]), status=1)
    assert [load["status"] for load in run.results["workloads"].values()] == [
        "ok", "ok", "driver_error"]
    assert [run.results["hosts"]["h0"][f"nic{n}"]["requester"]["retransmits"] > 0
            for n in range(2)] == [False, True]


def test_traffic_on_a_rail_stays_below_the_spines_within_a_segment(qedsim):
    fabric = {"topology": "leaf-spine", "rails": True, "hosts_per_tor": 2}

    def busy_switches(source, target):
        run = qedsim.run(group(4, 4, verbs("load", source, target), fabric=fabric))
        return {name.rstrip("01") if name.startswith("agg") else name
                for name in run.results["switches"] if any(frames_out(run, name))}

    assert busy_switches("h0.nic3", "h1.nic3") == {"tor3"}
    assert busy_switches("h2.nic1", "h3.nic1") == {"tor5"}
    assert busy_switches("h0.nic3", "h2.nic3") == {"tor3", "agg", "tor7"}
    assert busy_switches("h0.nic0", "h0.nic1") == {"tor0", "agg", "tor1"}


PLANES = {"links": [["a", "p"], ["b", "p"], ["a.nic1", "q"], ["b.nic1", "q"]]}


def test_rails_need_not_be_joined(qedsim):
    run = qedsim.run(two(verbs("load", "a.nic1", "b.nic1"), fabric=PLANES))
    assert not any(frames_out(run, "p")) and all(frames_out(run, "q"))


@pytest.mark.parametrize("scenario, message", [
    (two(verbs("load", "a.nic2", "b")), "unknown NIC 'a.nic2'; 'a' has nic0 to nic1"),
    (two(verbs("load", "a", "b.eth0"), nics=1), "unknown NIC 'b.eth0'; 'b' has only nic0"),
    (two(verbs("load", "aa.nic1", "b")), "unknown host 'aa'; the nearest is 'a'"),
    (two(verbs("load", "a.nic*", "b.nic*")), "pairing: is required"),
    (two(verbs("load", "a", "b.nic1"), fabric=PLANES), "no path from 'a' to 'b.nic1'"),
    (two(verbs("load", "a", "b"), fabric={"links": [["a.nic2", "s"]]}), "unknown NIC 'a.nic2'"),
    (two(verbs("load", "a", "a.nic1") | {"kind": "smc"}), "same host"),
    (two({"kind": "linux", "host": "a.nic1", "command": ["true"]}), "takes a whole host"),
    (two({"kind": "linux", "host": "a", "command": ["true"]}, nics=5), "takes at most 4"),
    (two({"kind": "program", "host": "a", "command": ["echo", "@b.nic2@"]}), "'@b.nic2@'"),
    (two(verbs("load", "a", "b"), faults=[{"host": "a.nic2", "ramrod": "create_qp",
                                           "action": "fail"}]), "unknown NIC 'a.nic2'"),
    (two(verbs("load", "a", "b"), nics=1, fabric={"topology": "leaf-spine", "rails": True}),
     "needs hosts with several NICs"),
    (two(verbs("load", "a", "b"),
         fabric={"topology": "leaf-spine", "rails": True, "tors_per_pod": 3}),
     "a multiple of the 2 rails"),
])
def test_what_no_nic_can_do_is_refused(qedsim, scenario, message):
    assert message in qedsim.run(scenario, status=2).stderr
