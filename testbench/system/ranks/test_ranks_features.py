"""Faults, recordings and stalls are the same on ranks as in one process."""

import pytest
from conftest import SLOW, pair
from fabric_helpers import cluster, verbs
from rank_helpers import all_send, assert_ranks_agree, counts, leaf_spine, record
from waves_helpers import Waves

RECORDINGS = "--pcap", "--series", "700ns", "--timeline", "--report"


def far(**keys):
    """From the first rank to the last."""
    return verbs("load", "h0", "h5", **{"size": "20KB", "count": 3, "qps": 2, **keys})


def test_link_faults_that_count_qps_and_follow_frames(qedsim):
    """With one host or switch on each side of every cut, the rules' two directions are apart."""
    run = assert_ranks_agree(qedsim, leaf_spine(far(ack_timeout="1ms"), faults=[
        {"link": "agg0", "action": "drop", "match": {"qp": 1, "psn": 7, "attempt": 1}},
        {"link": "h5", "action": "corrupt", "match": {"qp": 0, "psn": 30, "attempt": 1}},
        {"link": "h0", "action": "duplicate", "match": {"reply": True, "qp": 1}, "nth": 2},
        {"link": ["tor2", "agg0"], "action": "delay", "by": "3us", "match": {"reply": True},
         "after": {"match": {"psn": 40}}, "for": "20us"},
        {"link": ["tor0", "agg0"], "action": "mark", "probability": 0.2},
    ], fabric={"aggs_per_pod": 1}), *RECORDINGS, "--log", "faults=info")
    assert all(rule["fired"] > 0 for rule in run.results["faults"].values())


@pytest.mark.parametrize("when", [
    {"at": "105us"}, {"at": "105us", "for": "10us"}, {"match": {"reply": True}, "nth": 2},
    {"after": {"match": {"type": "rdma_write_last"}}, "for": "30us"},
], ids=["for-good", "flap", "selective", "after"])
def test_a_link_goes_down_and_all_switches_route_around_it(qedsim, when):
    scenario = leaf_spine(all_send(qps=4, start="100us", ack_timeout="1ms"),
                          fabric={"reroute_after": "5us"},
                          faults=[{"link": ["tor2", "agg0"], "action": "down", **when}])
    run = assert_ranks_agree(qedsim, scenario, *RECORDINGS, ranks=counts(3))
    assert run.results["totals"]["retransmits"] > 0


def test_ramrod_and_message_faults_on_the_first_and_the_last_rank(qedsim):
    run = assert_ranks_agree(qedsim, leaf_spine(far(connect="cm"), faults=[
        {"host": "h", "ramrod": "create_qp", "action": "delay", "by": "7us", "nth": 1},
        {"host": "h0", "action": "ignore", "match": {"type": "cm_rep"}, "nth": 1},
        {"host": "h5", "action": "ignore", "match": {"type": "cm_req"}, "nth": 1},
    ]), "--pcap", "--timeline", "--report", "--log", "faults=info", ranks=counts(2))
    assert [rule["fired"] for rule in run.results["faults"].values()] == [2, 1, 1]


def test_a_failure_on_the_last_rank_skips_what_comes_after_it(qedsim):
    run = assert_ranks_agree(qedsim, leaf_spine(
        far(), verbs("next", "h4", "h3", after="load"),
        faults=[{"host": "h5", "ramrod": "register_mr", "action": "fail"},
                {"name": "unused", "link": "h2", "action": "drop", "nth": 1000}]),
        ranks=counts(3), status=1)
    assert run.results["workloads"]["next"]["status"] == "skipped" and "unused" in run.stderr


def test_cables_of_different_lengths(qedsim):
    cables = [("h0", "left", "333ns"), ("h1", "left", "4us"), ("left", "right", "11us"),
              ("left", "middle", "1us"), ("middle", "right", "777ns"), ("h2", "middle", "501ns"),
              ("h3", "right", "2500ns")]
    scenario = cluster(
        4, {"links": [{"ends": ends, "delay": delay} for *ends, delay in cables]},
        all_send(op="read"), verbs("sums", "h1", "h3", op="fetch_add", count=3, after="load"),
        verbs("echo", "h2", "h0", pattern="pingpong", size=8, background=True))
    assert_ranks_agree(qedsim, scenario, *RECORDINGS)


def test_a_fat_tree_of_hosts_with_two_nics_under_congestion(qedsim):
    qedsim.write("0 0\n30KB 100\n", "sizes.txt")
    scenario = {
        "hosts": [{"name": "h", "count": 4, "nics": 2}],
        "nic": {"dcqcn": {"enabled": True}, "recovery": "selective"},
        "fabric": {"topology": "fat-tree", "pods": 2, "tors_per_pod": 2, "aggs_per_pod": 2,
                   "cores": 2, "switch": {"balancing": "adaptive",
                                          "ecn": {"kmin": "2KB", "kmax": "20KB", "pmax": 0.5}}},
        "workloads": [
            verbs("load", "h.nic*", "h3.nic1", size="50KB", start="100us"),
            {"name": "sum", "kind": "collective", "hosts": "h.nic1", "op": "all_reduce",
             "size": "32KiB"},
            {"name": "web", "kind": "flows", "sizes": "sizes.txt", "load": 0.2,
             "duration": "30us"}]}
    run = assert_ranks_agree(qedsim, scenario, *RECORDINGS)
    assert run.results["totals"]["cnps"] > 0


def test_waveforms_and_the_log_of_everything(qedsim):
    scenario = leaf_spine(all_send(size=3000), faults=[{"link": "h", "action": "mark", "nth": 2}])
    run = assert_ranks_agree(qedsim, scenario, "--vcd", "--fst", "--log", "debug", ranks=counts(3))
    waves = Waves(run.folder / "waves.fst")
    for root in "h0", "h5", "tor2", "agg1":
        assert any(waves.times(name) for name in waves if name.startswith(f"{root}.")), root
    assert " h0.nic0" in run.stderr and " h5.nic0" in run.stderr


@pytest.mark.parametrize("window", ["102us..105us", "1s.."])
def test_scopes_that_only_the_last_rank_has(qedsim, window):
    run = assert_ranks_agree(qedsim, leaf_spine(far(start="100us")), "--vcd", "--fst",
                             "--vcd-scope", "h5.nic0.responder", "--vcd-window", window,
                             "--log", "h5.nic0.qp#1=debug", ranks=counts(2))
    assert {name.split(".")[0] for name in Waves(run.folder / "waves.fst")} == {"h5"}
    assert " h5.nic0" in run.stderr


@pytest.mark.parametrize("op", ["write", "read"])
def test_a_file_crosses_from_one_rank_to_another(qedsim, op):
    source = qedsim.random_file(100_001)
    scenario = leaf_spine(verbs("load", "h0", "h5", op=op, size=7000, source_file=source.name,
                                sink_file="in/copy"))
    run = assert_ranks_agree(qedsim, scenario, ranks=counts(2))
    assert (run.folder / "in/copy").read_bytes() == source.read_bytes()


# A window is 1 us long, so these are at its edge and on both sides of it.
@pytest.mark.parametrize("stop", range(108_990, 109_011) if SLOW else [108_999, 109_000, 109_400])
def test_a_run_that_is_cut_short(qedsim, stop):
    source = qedsim.random_file(300_000)
    scenario = leaf_spine(
        verbs("copy", "h0", "h5", size=1000, depth=4, source_file=source.name, sink_file="copy",
              start="95us"), all_send(op="send", size=2000, count=500, start="95us"),
        stop=f"{stop}ns")
    run = assert_ranks_agree(qedsim, scenario, *RECORDINGS, ranks=counts(3), status=1)
    assert run.results["sim_time_ns"] == stop and run.load["status"] == "timeout"
    assert (run.folder / "copy").stat().st_size == run.results["workloads"]["copy"]["bytes"] > 0


def test_a_stall_is_reported_with_the_waits_of_all_ranks(qedsim):
    spoil = {"link": "h", "direction": "rx", "action": "corrupt",
             "match": {"type": "rdma_write_last"}}
    run = assert_ranks_agree(qedsim, leaf_spine(all_send(ack_timeout=0), faults=[spoil]),
                             *RECORDINGS, ranks=counts(5), status=1)
    assert run.results["stall"]["reason"] == "stalled"
    for host in range(6):
        assert f"h{host}.nic0.requester qp#" in run.stderr
        assert f"h{host}.nic0.parser.dropped_icrc is " in run.stderr


def test_a_pfc_deadlock_through_all_ranks_is_one_cycle(qedsim):
    run = assert_ranks_agree(qedsim, "pfc-deadlock", "--report", "--set", "stop=1ms", ranks=[5])
    assert [rank["switches"] for rank in record(run)["by_rank"]] == [1] * 5
    assert run.results["stall"]["cycle_length"] == 5


def test_idle_time_takes_no_exchanges(qedsim):
    def exchanges(delay, status):
        slow = {"host": "b", "ramrod": "create_qp", "action": "delay", "by": delay}
        run = assert_ranks_agree(qedsim, pair(top={"faults": [slow], "stop": "20s"}, size=100),
                                 ranks=[2], status=status)
        return record(run)["exchanges"], run.results["sim_time_ns"]

    (brief, _), (timed_out, end) = exchanges("1us", 0), exchanges("6s", 1)
    assert end > 5e9 and timed_out < 2 * brief < 1000


@pytest.mark.parametrize("mode", ["shuffle", "no-run-ahead", "every-cycle"])
def test_kernel_modes(qedsim, mode):
    assert_ranks_agree(qedsim, leaf_spine(all_send(size=3000)), "--pcap", "--kernel", mode,
                       ranks=counts(2))
