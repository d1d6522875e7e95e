"""The flows workload, and the time series."""

import statistics

import pytest
from conftest import incast, pair
from fabric_helpers import assert_kernel_modes_agree, cluster, rows, series, verbs

FLOWS = ("3 \n2 1 3 100 300000 2.000100000\n0 1 3 100 1 2\nh1 h0 0 100 0 2.0002\n"
         "1 2 3 100 5000000 2\n\nFirst line: # of flows\n")
SIZES = "0 0\n1000 50\n9000 100\n"  # The mean is 2750.


def listed(qedsim, text, **keys):
    qedsim.write(text, "flows.txt")
    return cluster(3, {}, {"name": "load", "kind": "flows", "file": "flows.txt", **keys})


def drawn(qedsim, text=SIZES, hosts=4, fabric=None, **keys):
    qedsim.write(text, "sizes.txt")
    return cluster(hosts, fabric or {}, {"name": "load", "kind": "flows", "sizes": "sizes.txt",
                                         "load": 0.1, "duration": "100us", **keys})


def flows_of(run):
    return rows(run.folder / "load.flows.csv")


def test_listed_flows_start_on_time_and_arrive_whole(qedsim):
    run = qedsim.run(listed(qedsim, FLOWS))
    assert [(f["from"], f["to"], f["bytes"], f["start_ns"], f["status"]) for f in flows_of(run)] \
        == [("h0", "h1", "1", "2000000000", "ok"), ("h2", "h1", "300000", "2000100000", "ok"),
            ("h1", "h0", "0", "2000200000", "ok")]
    assert (run.load["flows"], run.load["messages"], run.load["bytes"]) == (3, 3, 300_001)
    slowdowns = sorted(float(flow["slowdown"]) for flow in flows_of(run))
    assert [run.load["slowdown"][key] for key in ("min", "p50", "max")] == slowdowns
    assert 1 < slowdowns[0] < 1.15


def test_rows_past_the_stated_count_are_counted_in_a_warning(qedsim):
    scenario = listed(qedsim, "1\n" + "0 1 3 100 64 0\n" * 3 + "Notes, as of May 2026\n")
    qedsim.write("4 1 3\n3\n" + "".join(f"{host % 3} 3 100Gbps 1us 0\n" for host in range(4)),
                 "star.txt")
    run = qedsim.run(scenario, "--set", "fabric.file=star.txt")
    assert run.load["flows"] == 1
    assert "flows.txt:3:1: 2 rows are past the stated number of flows" in run.stderr
    assert "star.txt:6:1: 1 row is past the stated number of links" in run.stderr
    assert qedsim.run(listed(qedsim, "1\n0 1 3 100 64 0\nFirst line: flows\n")).stderr == ""


def test_flows_that_are_due_before_their_qps_exist_all_move_alike(qedsim):
    first, second = flows_of(qedsim.run(listed(qedsim, "2\n0 1 0 0 9 0\n2 1 0 0 9 1us\n")))
    assert int(first["start_ns"]) > 0
    assert int(second["start_ns"]) - int(first["start_ns"]) == 1000


def test_a_flow_waits_for_a_free_qp(qedsim):
    def finishes(qps):
        flows = flows_of(qedsim.run(listed(qedsim, "2\n" + "0 1 0 0 1MB 1ms\n" * 2, qps=qps)))
        return [int(flow["finish_ns"]) - 1_000_000 for flow in flows]

    assert finishes(2) == pytest.approx([180_000, 180_000], rel=0.03)
    assert finishes(1) == pytest.approx([93_000, 186_000], rel=0.03)


def test_drawn_flows_offer_the_load_with_the_sizes(qedsim):
    run = qedsim.run(drawn(qedsim, duration="2ms", qps=4))
    flows = flows_of(run)
    sizes = [int(flow["bytes"]) for flow in flows]
    offered = 4 * 0.1 * 12.5e9 * 2e-3
    assert sum(sizes) == pytest.approx(offered, rel=0.08)
    assert len(flows) == pytest.approx(offered / 2750, rel=0.06)
    assert statistics.quantiles(sizes)[0::2] == pytest.approx([500, 5000], rel=0.1)
    assert len({(flow["from"], flow["to"]) for flow in flows}) == 4 * 3
    # The gaps of a Poisson process deviate by as much as their mean.
    starts = [int(flow["start_ns"]) for flow in flows if flow["from"] == "h0"]
    gaps = [later - earlier for earlier, later in zip(starts, starts[1:])]
    assert statistics.stdev(gaps) == pytest.approx(statistics.mean(gaps), rel=0.15)


def test_fractions_and_percentages_draw_the_same_flows(qedsim):
    texts = SIZES, "\ufeff# size, share\r\n0,0\r\n1KB,0.5\r\n9e3,1.0"
    one, other = (flows_of(qedsim.run(drawn(qedsim, text, to="h0"))) for text in texts)
    assert one == other and {flow["to"] for flow in one} == {"h0"}
    assert flows_of(qedsim.run(drawn(qedsim, to="h0"), "--seed", 2)) != one


def test_background_flows_end_with_the_foreground(qedsim):
    scenario = drawn(qedsim, duration="10ms", qps=2, background=True)
    scenario["workloads"].append(verbs("main", "h0", "h1", size="1MB", start="300us"))
    run = qedsim.run(scenario)
    assert 0 < run.load["flows"] < 1000
    assert {flow["status"] for flow in flows_of(run)} == {"ok"}


def test_a_failed_qp_fails_its_flows_and_no_others(qedsim):
    text = "3\n0 1 0 0 1MB 1ms\n0 1 0 0 5 20ms\n2 1 0 0 1MB 1ms\n"
    scenario = listed(qedsim, text, qps=1, ack_timeout="1ms")
    scenario["faults"] = [{"link": "h0", "action": "drop", "at": "1050us"}]
    run = qedsim.run(scenario, status=1)
    assert [flow["status"] for flow in flows_of(run)] == ["retry_exceeded", "ok", "retry_exceeded"]


def test_flows_cut_short_by_stop_say_so(qedsim):
    run = qedsim.run(listed(qedsim, FLOWS), "--set", "stop=2000110us", status=1)
    assert [flow["status"] for flow in flows_of(run)] == ["ok", "timeout", "timeout"]


def test_flows_are_the_same_in_all_kernel_modes(qedsim):
    fabric = {"topology": "leaf-spine", "uplink": {"rate": "25G", "delay": "77ns"},
              "switch": {"buffer": "128KiB"}}
    run = assert_kernel_modes_agree(
        qedsim, drawn(qedsim, fabric=fabric, load=0.6, duration="20us", qps=2))
    assert run.results["totals"]["pfc_pauses"] > 0


@pytest.mark.parametrize("old, new, message", [
    ("3 \n", "9\n", ":7:1: expected 'FROM TO PRIORITY PORT BYTES SECONDS'"),
    (FLOWS, "2\n0 1 0 0 1 0", ":1:1: 2 flows are announced, and only 1 follow"),
    ("2 1 3", "2 3 3", ":2:3: 3 is not the number of any of the 3 hosts"),
    ("2 1 3", "2 2 3", ":2:3: the flow goes from a host to itself"),
    ("2 1 3", "2 1 8", ":2:5: a priority is 0 to 7"),
    ("h1 h0", "h1 j0", ":4:4: unknown host 'j0'; the nearest is 'h0'"),
    ("100 1 2", "100 1 -2", ":3:13: '-2' is negative"),
    ("100 1 2", "100 1 1e9", ":3:13: a flow starts within 24 hours"),
])
def test_bad_flow_files_say_where(qedsim, old, new, message):
    assert "flows.txt" + message in qedsim.run(listed(qedsim, FLOWS.replace(old, new)),
                                               status=2).stderr


@pytest.mark.parametrize("text, keys, message", [
    ("0 0\n10 50\n5 100", {}, "sizes.txt:3:1: the sizes must not fall"),
    ("0 0\n10 50\n20 40", {}, "sizes.txt:3:4: the percentages are cumulative"),
    ("0 0\n10 97", {}, "sizes.txt:2:4: the distribution must end at 100"),
    (SIZES, {"load": 30}, "the range is"),
    (SIZES, {"duration": "100s"}, "flows would arrive, and the limit is"),
    (SIZES, {"file": "sizes.txt"}, "cannot stand beside file"),
    (SIZES, {"from": "h1", "to": "h1"}, "a flow needs two"),
])
def test_bad_distributions_are_refused(qedsim, text, keys, message):
    assert message in qedsim.run(drawn(qedsim, text, **keys), status=2).stderr


def test_series_follow_an_incast_as_arithmetic_does(qedsim):
    run = qedsim.run(incast(2, size="2MB", start="1s"), "--series", "20us")
    found = series(run)
    during = range(1_000_040_000, 1_000_160_001, 20_000)
    queue = [found["sw0.port0", "queue_bytes"][time] for time in during]
    # 12.5 bytes a nanosecond too many come in, of which 1082 in 1106 are stored.
    assert [later - earlier for earlier, later in zip(queue, queue[1:])] \
        == pytest.approx([20_000 * 12.5 * 1082 / 1106] * 6, rel=0.01)
    for time in during:
        assert found["sw0.port0", "link_gbps"][time] == pytest.approx(100, abs=0.001)
        assert found["dst.nic0", "goodput_gbps"][time] == pytest.approx(92.6, abs=0.5)
        assert found["src1.nic0", "sent_gbps"][time] == pytest.approx(92.6, abs=2)
        assert found["src0.nic0.limiter0", "rate_gbps"][time] == 100
    assert min(found["sw0.port0", "link_gbps"]) == 1_000_020_000


def test_series_interval_is_checked(qedsim):
    assert "--series" in qedsim.run(pair(), "--series", "0", status=2).stderr
