"""ConWeave's flow lists, and htsim's connection matrices with their triggers."""

import pytest
from fabric_helpers import assert_kernel_modes_agree, cluster, rows, verbs

CHANNEL_NS = 1000  # The delay of the shortest cable.
CHAIN = """Nodes 4
Connections 3
Triggers 2
0->1 id 1 start 0 size 100000 send_done_trigger 1
0->2 id 2 trigger 1 size 50000 send_done_trigger 2
3->2 id 3 trigger 2 size 1000
trigger id 1 oneshot
trigger id 2 oneshot
"""


def listed(qedsim, text, **keys):
    qedsim.write(text, "flows.txt")
    return cluster(4, {}, {"name": "load", "kind": "flows", "file": "flows.txt", "start": "1ms",
                           **keys})


def matrix(*lines):
    return "\n".join([f"Connections {sum('->' in line for line in lines)}", *lines])


def flows_of(run):
    return rows(run.folder / "load.flows.csv")


def times(qedsim, text, **keys):
    """The flows' starts and their finishes, from the workload's start."""
    flows = flows_of(qedsim.run(listed(qedsim, text, **keys)))
    return [[int(flow[column]) - 10**6 for flow in flows] for column in ("start_ns", "finish_ns")]


@pytest.mark.parametrize("text, keys", [
    ("2 \n0 1 3 5000 2.000000000\n2 1 3 70 2.000001000\n", {}),
    ("src,dst,pg,time,size\n0,1,3,2,5000\n2,1,3,2.000001,70\n", {}),
    ("id,src,dst,pg,size,time\n1,0,1,3,5000,2\n2,2,1,3,70,2.000001\n", {"format": "conweave"}),
    ("2\n0 1 3 100 5000 2\n2 1 3 100 70 2.000001\n", {"format": "simai"}),
    ("27\n0 1 3 5000 2\n2 1 3 70 2.000001\n", {}),
    (matrix("0->1 start 2e12 size 5000", "2->1 start 2000001000000 size 70"), {"priority": 3}),
])
def test_each_format_gives_the_run_of_the_same_hpcc_list(qedsim, text, keys):
    hpcc = qedsim.run(listed(qedsim, "2\n0 1 3 100 5000 2\n2 1 3 100 70 2.000001\n"), "--pcap")
    run = qedsim.run(listed(qedsim, text, **keys), "--pcap")
    assert run.outputs() | {"scenario.yaml": ""} == hpcc.outputs() | {"scenario.yaml": ""}


def test_a_list_that_could_be_read_in_two_ways_needs_its_format(qedsim):
    text = "1\n0 1 3 10 20\n"
    assert "say `format: conweave`" in qedsim.run(listed(qedsim, text), status=2).stderr
    assert times(qedsim, text, format="conweave")[0] == [20 * 10**9]


@pytest.mark.parametrize("start, keys, ns, warns", [
    (40_000_000, {}, 40_000, False), (40, {}, 40_000, True),
    (40, {"start_unit": "1us"}, 40_000, False), (40_000, {"start_unit": "1ps"}, 40, False)])
def test_the_unit_of_a_start(qedsim, start, keys, ns, warns):
    run = qedsim.run(listed(qedsim, matrix(f"0->1 start {start} size 1"), **keys))
    assert run.load["start_ns"] == 10**6 + ns
    assert ("read in microseconds" in run.stderr) == warns


def test_a_trigger_takes_the_channels_delay_only_between_hosts(qedsim):
    starts, finishes = times(qedsim, CHAIN)
    assert starts == [0, finishes[0], finishes[1] + CHANNEL_NS]


def test_recv_done_fires_when_the_last_byte_has_landed(qedsim):
    scenario = listed(qedsim, matrix("0->1 start 0 size 200000 recv_done_trigger 7",
                                     "1->2 trigger 7 size 1", "trigger id 7 oneshot"))
    first, second = flows_of(qedsim.run(scenario, "--set", "fabric.link.delay=20us"))
    # The ACK leaves then, and crosses two cables.
    assert 40_000 < int(first["finish_ns"]) - int(second["start_ns"]) < 41_500


def test_a_barrier_starts_all_its_flows_after_the_last_of_its_count(qedsim):
    starts, finishes = times(qedsim, matrix(
        "0->1 start 0 size 90000 send_done_trigger 1", "1->0 start 0 size 9 send_done_trigger 1",
        "2->3 trigger 1 size 9", "3->2 trigger 1 size 9", "trigger id 1 barrier count 2"))
    assert starts[2:] == [finishes[0] + CHANNEL_NS] * 2


def test_a_multishot_starts_one_flow_each_time(qedsim):
    starts, finishes = times(qedsim, matrix(
        "0->1 start 0 size 200000 send_done_trigger 1", "1->0 start 0 size 9 send_done_trigger 1",
        "3->2 trigger 1 size 9", "2->3 trigger 1 size 9 send_done_trigger 1",
        "trigger id 1 multishot"))
    assert starts[2:] == [finishes[1] + CHANNEL_NS, finishes[0] + CHANNEL_NS]


def test_the_messages_of_one_id_share_a_qp(qedsim):
    text = matrix(*["0->1 id 1 msg start 0 size 9000", "0->1 id 1 msg 2 start 0 size 9000"] * 2)
    assert [flow["qp"] for flow in flows_of(qedsim.run(listed(qedsim, text)))] == ["0"] * 4


@pytest.mark.parametrize("done", ["send_done", "recv_done"])
def test_flows_that_wait_for_a_failed_one_are_skipped(qedsim, done):
    scenario = listed(qedsim, CHAIN.replace("send_done", done), ack_timeout="1ms")
    run = qedsim.run(scenario | {"faults": [{"link": "h1", "action": "drop"}]}, status=1)
    assert run.load["status"] == "retry_exceeded"
    assert [flow["status"] for flow in flows_of(run)] == ["retry_exceeded", "skipped", "skipped"]


def test_in_the_background_a_flow_may_be_endless_and_others_never_start(qedsim):
    scenario = listed(qedsim, matrix(
        "0->1 start 0 size 0", "2->3 start 1e12 size 1 send_done_trigger 1",
        "3->2 trigger 1 size 1", "trigger id 1 oneshot"), background=True)
    scenario["workloads"].append(verbs("main", "h2", "h3", start="1100us"))
    run = qedsim.run(scenario)
    assert [flow["status"] for flow in flows_of(run)] == ["ok", "skipped", "skipped"]
    assert run.load["bytes"] > 10**6


@pytest.mark.parametrize("top, keys", [({}, {"connect": "cm"}),
                                       ({"nic": {"protocol": "iwarp"}}, {})])
def test_triggers_are_the_same_in_all_kernel_modes(qedsim, top, keys):
    scenario = listed(qedsim, CHAIN.replace("send_done_trigger 2", "recv_done_trigger 2"),
                      start=0, **keys)
    assert assert_kernel_modes_agree(qedsim, scenario | top).load["bytes"] == 151_000


@pytest.mark.parametrize("old, new, message", [
    ("Connections 3", "Connections 4", ":2:13: 4 connections are announced, and 3 follow"),
    ("Triggers 2", "Triggers 1", ":3:10: 1 triggers are announced, and 2 follow"),
    ("Nodes 4", "Nodes 3", ":6:1: there is no node 3 among the 3 announced"),
    ("3->2", "3->3", ":6:1: the flow goes from a host to itself"),
    ("3->2", "3->", ":6:1: "),
    ("size 1000\n", "size 1000 prio 2\n", ":6:31: prio orders the pulls of NDP's receiver"),
    ("size 1000\n", "size 1000 rate 2\n", ":6:31: 'rate' is not one of"),
    ("size 1000\n", "size 0\n", ":6:26: in htsim a flow of size 0 never ends"),
    ("size 1000\n", "size\n", ":6:21: 'size' has no value"),
    ("size 1000\n", "size 1 start 0\n", ":6:1: a connection has either a start or a trigger"),
    ("trigger 2 size", "trigger 9 size", ":6:1: there is no trigger 9"),
    (" send_done_trigger 2", "", ":6:1: this flow would never start"),
    ("start 0", "trigger 2", ":4:1: this flow would never start"),
    ("done_trigger 2", "done_trigger 1", ":7:1: trigger 1 is activated 2 times, and takes only 1"),
    ("2 oneshot", "2 barrier", ":8:1: a barrier needs a count"),
    ("2 oneshot", "1 oneshot", ":8:1: there is a trigger 1 already"),
    ("trigger id 2 oneshot", "failure switch_type AGG", ":8:1: htsim's switches are not ours"),
])
def test_bad_matrices_say_where(qedsim, old, new, message):
    assert "flows.txt" + message in qedsim.run(listed(qedsim, CHAIN.replace(old, new)),
                                               status=2).stderr
