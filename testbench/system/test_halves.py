"""What the out-of-band channel between the halves of a workload costs, and what it does not."""

import pytest
from conftest import pair
from fabric_helpers import assert_kernel_modes_agree, cluster, rows, verbs


def uneven(shortest, *workloads):
    """h0 and h1 have cables of 5 us. Only the idle h2 has the shortest."""
    links = [{"ends": [f"h{host}", "sw"], "delay": delay}
             for host, delay in enumerate(["5us", "5us", shortest])]
    return cluster(3, {"topology": "custom", "links": links}, *workloads)


def direct(delay):
    return {"fabric": {"topology": "direct", "link": {"delay": delay}}}


def test_static_connections_and_after_each_wait_for_two_of_the_shortest_delays(qedsim):
    def times(shortest):
        first, second = qedsim.run(uneven(
            shortest, verbs("first", "h0", "h1"),
            verbs("second", "h1", "h0", after="first"))).results["workloads"].values()
        return first["start_ns"], second["start_ns"] - first["finish_ns"]

    (near_start, near_gap), (far_start, far_gap) = times("2us"), times("3us")
    assert (near_gap, far_gap) == (4000, 6000)
    assert far_start - near_start == 2000


def test_the_end_of_a_whole_workload_goes_through_the_channel_too(qedsim):
    program = {"name": "first", "kind": "program", "host": "h0", "command": ["true"],
               "start": "1ms"}
    run = qedsim.run(uneven("3us", program, verbs("load", "h0", "h1", after="first")))
    ended = rows(run.folder / "first.flows.csv")[0]["finish_ns"]
    assert run.load["start_ns"] - int(ended) == 3000


@pytest.mark.parametrize("op", ["write", "read"])
@pytest.mark.parametrize("target", "ab")
def test_one_slot_is_used_again_without_a_pause_or_a_false_mismatch(qedsim, op, target):
    """With a single cable, or none, the next request follows the channel's message most closely."""
    load = qedsim.run(pair(top=direct("50us"), to=target, op=op, size=64, depth=1, count=20)).load
    assert load["bytes"] == 20 * 64
    assert load["finish_ns"] - load["start_ns"] == pytest.approx(
        20 * sum(load["stages_ns"].values()), abs=20 * 3)


def test_a_flow_that_reuses_its_slots_keeps_the_line_rate(qedsim):
    """Its window of 4 MiB holds only 1.7 round trips."""
    qedsim.write("a b 0 100 12MiB 0\n", "flows.txt")
    scenario = {**pair(top=direct("100us")),
                "workloads": [{"name": "load", "kind": "flows", "file": "flows.txt"}]}
    assert 1 < qedsim.run(scenario).load["slowdown"]["max"] < 1.02


def test_a_run_that_is_stopped_still_checks_and_stores_all_that_has_completed(qedsim):
    source = qedsim.random_file(1_000_000)
    keys = {"size": 1000, "source_file": source.name, "sink_file": "copy"}
    # Each round trip completes 16 messages. The second lot has just done so.
    start = qedsim.run(pair(top=direct("50us"), **keys)).load["start_ns"]
    run = qedsim.run(pair(top={**direct("50us"), "stop": f"{start + 230_000}ns"}, **keys), status=1)
    assert (run.load["status"], run.load["messages"], run.load["bytes"]) == ("timeout", 32, 32_000)
    assert (run.folder / "copy").read_bytes() == source.read_bytes()[:32_000]


def test_a_workload_with_no_flows_ends_well(qedsim):
    qedsim.write("0 0\n1GB 100\n", "sizes.txt")
    load = {"name": "load", "kind": "flows", "sizes": "sizes.txt", "load": 0.01, "duration": "1ns"}
    result = qedsim.run(cluster(2, {}, load)).load
    assert (result["status"], result["flows"]) == ("ok", 0)


def test_halves_wind_down_alike_in_all_kernel_modes(qedsim):
    qedsim.write("0 0\n20KB 100\n", "sizes.txt")
    run = assert_kernel_modes_agree(qedsim, uneven(
        "333ns", verbs("first", "h0", "h1", op="read", size=5000, count=3),
        verbs("load", "h1", "h0", op="fetch_add", count=3, after="first"),
        verbs("echo", "h0", "h1", pattern="pingpong", size=8, background=True),
        {"name": "web", "kind": "flows", "sizes": "sizes.txt", "load": 0.05, "duration": "1ms",
         "qps": 1, "background": True}))
    flows = rows(run.folder / "web.flows.csv")
    assert {(flow["from"], flow["status"]) for flow in flows} == {(f"h{n}", "ok") for n in range(3)}


def diamond(**slow):
    return cluster(4, {}, verbs("last", "h0", "h1", after=["quick", "slow", "first"]),
                   verbs("quick", "h0", "h1", after="first"),
                   verbs("slow", "h2", "h3", after=["first"], size="300KB", **slow),
                   verbs("first", "h0", "h1", after=[]))


def test_after_waits_for_the_last_of_a_list(qedsim):
    run = qedsim.run(diamond())
    last, quick, slow, _ = run.results["workloads"].values()
    assert quick["finish_ns"] < slow["finish_ns"] == last["start_ns"] - 2000
    assert qedsim.run(run.folder / "scenario.yaml").outputs() == run.outputs()


def test_one_failure_in_the_list_of_after_skips_the_workload(qedsim):
    run = qedsim.run(diamond(retry_count=0) | {"faults": [{"link": "h2", "action": "drop"}]},
                     status=1)
    assert [load["status"] for load in run.results["workloads"].values()] \
        == ["skipped", "ok", "retry_exceeded", "ok"]


@pytest.mark.parametrize("after, message", [
    ("last", "the workloads wait for each other"),
    ("[slow]", "the workloads wait for each other"),
    ("[quack]", "unknown workload 'quack'; the nearest is 'quick'")])
def test_each_name_in_after_is_checked(qedsim, after, message):
    assert message in qedsim.run(diamond(), "--set", f"workloads.first.after={after}",
                                 status=2).stderr
