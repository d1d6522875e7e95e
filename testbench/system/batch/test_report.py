"""--timeline, and what --report puts in its page. slow_browser.py looks at the page itself."""

import json
from collections import defaultdict
from html.parser import HTMLParser

import pytest
from batch_helpers import HOSTILE, SMALL, page_data
from conftest import incast, pair

NFS = {"hosts": [{"name": "a"}, {"name": "b"}],
       "workloads": [{"name": "load", "kind": "nfs", "from": "a", "to": "b", "op": "read",
                      "bytes": "64KiB", "size": "1KiB"}]}
LOST_REPLY = pair(connect="cm", size=64, count=1, top={"faults": [
    {"name": "lose", "link": "b", "action": "drop", "match": {"type": "cm_rep"}, "nth": 1}]})


def events_of(run, category):
    """Each has its start and end in nanoseconds."""
    events = json.loads((run.folder / "timeline.json").read_text())["traceEvents"]
    return [{**event, "start": round(event["ts"] * 1000),
             "end": round((event["ts"] + event.get("dur", 0)) * 1000)}
            for event in events if event.get("cat") == category]


def report(qedsim, scenario, *options, status=0):
    return page_data(qedsim.run(scenario, "--report", *options, status=status).folder
                     / "report.html")


def test_the_timelines_stages_fill_each_request_and_average_to_the_results(qedsim):
    run = qedsim.run(pair(size="4KiB", count=20, qps=2, depth=4, completion="interrupt"),
                     "--timeline")
    requests, stages = events_of(run, "request"), events_of(run, "stage")
    assert sorted((one["args"]["qp"], one["args"]["number"]) for one in requests) == [
        (qp, number) for qp in range(2) for number in range(20)]
    for name, mean in run.load["stages_ns"].items():
        total = sum(stage["end"] - stage["start"] for stage in stages if stage["name"] == name)
        assert total / 40 == pytest.approx(mean, abs=1.5), name

    for request in requests:
        own = [stage for stage in stages if stage["tid"] == request["tid"]
               and request["start"] <= stage["start"] < request["end"]]
        assert [stage["start"] for stage in own] + [request["end"]] == \
            [request["start"]] + [stage["end"] for stage in own]
    assert len({request["tid"] for request in requests}) == 2 * 4


def test_the_timeline_has_the_requests_and_ramrods_of_any_driver(qedsim):
    run = qedsim.run(NFS, "--timeline")
    drivers = [run.nic(host)["driver"]["posts"] for host in "ab"]
    # The CM's messages are posted too, as datagrams.
    datagrams = [run.nic(host)["cm"]["sent"] for host in "ab"]
    assert len(events_of(run, "request")) == sum(drivers) - sum(datagrams) > 2 * 64
    assert len(events_of(run, "ramrod")) == sum(run.nic(h)["slow_path"]["ramrods"] for h in "ab")


def test_the_timeline_shows_a_fault_and_where_the_request_got_stuck(qedsim):
    scenario = pair(size=64, count=1, top={"stop": "1ms",
                                           "faults": [{"link": "a", "action": "drop"}]})
    run = qedsim.run(scenario, "--timeline", status=1)
    [request], [fault] = events_of(run, "request"), events_of(run, "fault")
    assert (request["name"], request["end"]) == ("unfinished", 1_000_000)
    assert [stage["name"] for stage in events_of(run, "stage")] == ["doorbell", "fetch", "wire"]
    assert fault["start"] == run.results["faults"]["drop"]["first_ns"]
    assert fault["args"] == {"place": "a.nic0 > sw0"}


def test_watching_changes_no_output_and_the_kernels_short_cuts_change_no_record(qedsim):
    scenario = incast(2, {"nic": {"dcqcn": {"enabled": True}}, "faults": [
        {"link": "src", "action": "mark", "every": 9},
        {"link": "dst", "action": "drop", "match": {"type": "cm_rep"}, "nth": 1}]},
        connect="cm", size="20KB", count=2, op="send")
    scenario["hosts"][1]["cm"] = {"response_timeout": "100us"}
    watch = "--report", "--timeline", "--digest"
    plain = qedsim.run(scenario, "--pcap", "--series", "2us").outputs()
    assert plain.items() <= qedsim.run(scenario, "--pcap", "--series", "2us",
                                       *watch).outputs().items()
    reference = qedsim.run(scenario, *watch).outputs()
    for mode in "shuffle", "no-run-ahead", "every-cycle":
        other = qedsim.run(scenario, *watch, "--kernel", mode).outputs()
        assert [name for name in reference if other[name] != reference[name]] == [], mode


@pytest.mark.parametrize("start", ["200us", "5s"])
def test_the_goodput_plot_adds_up_to_the_bytes_in_a_bounded_number_of_bins(qedsim, start):
    data = report(qedsim, pair(size="100KB", count=10, start=start,
                               top={"fabric": {"link": {"rate": "1G"}}}))
    [curve] = data["plots"]["goodput_gbps"]["curves"]
    assert curve["scope"] == "b.nic0" and 200 <= len(curve["values"]) <= 400
    assert sum(curve["values"]) * data["bin_ns"] / 8 == pytest.approx(1e6, rel=0.005)
    assert data["workloads"][0]["latency"][-1][1] == 1


def test_a_long_timeout_costs_the_plots_no_detail_and_is_blamed(qedsim):
    lost = {"link": "a", "action": "drop", "match": {"type": "rdma_write_last"}, "nth": 2}
    data = report(qedsim, pair(size="500KB", count=2, ack_timeout="64ms", top={"faults": [lost]}))
    [curve] = data["plots"]["goodput_gbps"]["curves"]
    assert data["bin_ns"] == 1000 and data["bins"][-1] > 64_000
    assert sum(curve["values"]) * 1000 / 8 == pytest.approx(1e6, rel=0.005)
    assert data["workloads"][0]["idle"] > 0.99


def test_the_stages_of_another_drivers_requests_are_the_means_of_the_timeline(qedsim):
    run = qedsim.run(NFS, "--report", "--timeline")
    nics = {one["nic"]: one for one in page_data(run.folder / "report.html")["nic_stages"]}
    requests = [one for one in events_of(run, "request") if one["pid"] == 1]
    assert nics["a.nic0"]["requests"] == len(requests) > 64
    assert sum(nics["a.nic0"]["stages_ns"].values()) == pytest.approx(
        sum(one["end"] - one["start"] for one in requests) / len(requests), rel=0.002)


STREAM = {"size": "64KiB", "count": 32}
SCATTERED = {"size": "1KiB", "depth": 2, "qps": 16, "count": 40}


@pytest.mark.parametrize("scenario, scope, metric", [
    (incast(2, **STREAM), "dst.nic0", "link_in"),
    (pair(b={"nic": {"pcie": {"lanes": 4}}}, **STREAM), "b.nic0", "pcie_up"),
    (pair(a={"nic": {"pcie": {"lanes": 4}}}, **STREAM), "a.nic0", "pcie_down"),
    (pair(a={"nic": {"rate_limiter": {"max_rate": "20G"}}}, **STREAM), "a.nic0", "pacing"),
    (pair(a={"nic": {"qp_context": {"entries": 2}}}, **SCATTERED), "a.nic0.qp_context", "missing"),
    (pair(a={"cpu": {"post": "1us"}}, size=64, count=300), "a.nic0", "posting"),
    (pair(a={"nic": {"dma": {"transfers": 1}}}, **STREAM), "a.nic0.dma", "backlog"),
])
def test_the_part_that_is_made_slow_is_named_as_the_bottleneck(qedsim, scenario, scope, metric):
    found = report(qedsim, scenario)["workloads"][0]["bottleneck"]
    assert (found["scope"], found["metric"], found["saturated"]) == (scope, metric, True)


def test_qps_that_dcqcn_throttles_unevenly_are_blamed_on_their_limiters(qedsim):
    """The limiters of the QPs that have finished allow more and more, which none of them uses."""
    slow_recovery = {"increase_period": "55us", "fast_steps": 5, "rate_ai": "40M"}
    top = {"nic": {"dcqcn": {"enabled": True, **slow_recovery}},
           "faults": [{"link": "a", "direction": "tx", "action": "mark", "every": 50}]}
    data = report(qedsim, pair(top=top, size="64KiB", count=40, qps=4))
    found = data["workloads"][0]["bottleneck"]
    assert data["results"]["workloads"]["load"]["goodput_gbps"] < 10
    assert (found["scope"], found["metric"], found["saturated"]) == ("a.nic0", "pacing", True)
    assert found["load"] > 0.9


def test_a_limiter_that_no_qp_waits_for_is_not_blamed(qedsim):
    """A packet takes 7.4 us at this rate, which is paid off before the next is posted."""
    data = report(qedsim, pair(a={"nic": {"rate_limiter": {"max_rate": "1200M"}}}, size="1KiB",
                               count=60, depth=1, top={"fabric": {"link": {"delay": "1500ns"}}}))
    assert not data["workloads"][0]["bottleneck"]["saturated"]


def test_a_limiter_at_the_links_rate_is_not_blamed(qedsim):
    """A message takes the link 22 us, and its round trip leaves the link idle for 7 more."""
    top = {"nic": {"dcqcn": {"enabled": True}}, "fabric": {"link": {"rate": "25G"}}}
    data = report(qedsim, pair(top=top, size="64KiB", count=10, depth=1))
    assert "pacing" not in {curve["metric"] for curve in data["loads"]}


def misses_in_wire(entry, stages):
    return [entry["wire_misses"][end] * stages["wire"] for end in ("requester", "responder")]


# docs/timing.md: a page's miss takes 191 cycles. 375 more come with each us of memory latency.
@pytest.mark.parametrize("kind", ["verbs", "flows"])
@pytest.mark.parametrize("protocol", ["roce-v2", "iwarp"])
def test_the_misses_of_a_first_write_are_taken_out_of_the_wire_stage(qedsim, protocol, kind):
    scenario = pair(b={"memory_latency": "1096ns"}, top={"nic": {"protocol": protocol}}, size=64,
                    count=1)
    if kind == "flows":
        scenario["workloads"] = [{"name": "load", "kind": "flows",
                                  "file": str(qedsim.write("1\n0 1 3 100 64 0.001\n", "f.txt"))}]
    data = report(qedsim, scenario)
    found = misses_in_wire(data["workloads"][0], data["results"]["workloads"]["load"]["stages_ns"])
    assert found == pytest.approx([191 * 8 / 3, (191 + 375) * 8 / 3], abs=3)


def test_another_drivers_requests_have_their_misses_too(qedsim):
    """The server writes into pages that the client has just registered, which no cache holds."""
    nics = report(qedsim, NFS, "--set", "workloads.load.size=32KiB")["nic_stages"]
    [server] = (nic for nic in nics if nic["nic"] == "b.nic0")
    assert 0.01 < server["wire_misses"]["responder"] < 0.5


def test_one_request_at_a_time_saturates_nothing(qedsim):
    data = report(qedsim, pair(size=64, count=30, depth=1))
    assert not data["workloads"][0]["bottleneck"]["saturated"]


def test_the_ladder_has_the_exchange_with_the_fault_on_the_message_that_was_lost(qedsim):
    rungs = [rung for rung in report(qedsim, LOST_REPLY)["ladder"]["rungs"]
             if rung["label"] in ("cm_rep", "cm_rtu")]
    lost, *_, last = rungs
    assert (lost["from"], lost["to"], lost["label"]) == ("b.nic0", "a.nic0", "cm_rep")
    assert lost["fault"] == {"name": "lose", "action": "drop", "place": "b.nic0 > sw0"}
    assert ["arrival_ns" in rung for rung in rungs] == [False] + [True] * (len(rungs) - 1)
    # Two cables of 1 us each, and twice 346 bytes at 100 Gb/s.
    assert last["label"] == "cm_rtu"
    assert last["arrival_ns"] - last["ns"] == pytest.approx(2055, abs=1)


def test_the_ladder_leaves_out_common_messages_but_not_the_rare_ones_behind_them(qedsim):
    run = qedsim.run(NFS, "--report")
    ladder = page_data(run.folder / "report.html")["ladder"]
    labels = [rung["label"] for rung in ladder["rungs"]]
    shown = sum(label.startswith(("nfs_", "rpc_")) for label in labels)
    skipped = ladder["skipped"] + sum(rung["skipped"] for rung in ladder["rungs"])
    assert (shown, shown + skipped) == (2 * 12, 2 * run.results["hosts"]["a"]["rpc"]["calls"])
    assert labels[-1] == "cm_drep"


def test_names_and_descriptions_stay_text_and_the_page_needs_no_other_file(qedsim):
    class Outline(HTMLParser):
        tags, text = [], defaultdict(str)

        def handle_starttag(self, tag, attributes):
            self.tags.append(tag)
            assert not {"src", "href"} & dict(attributes).keys()

        def handle_data(self, data):
            self.text[self.tags[-1] if self.tags else None] += data

    description = HOSTILE + "</script><!-- &amp;"
    scenario = qedsim.write({**SMALL, "description": description}, f"{HOSTILE}.yaml")
    page = qedsim.run(scenario, "--report").folder / "report.html"
    outline = Outline()
    outline.feed(page.read_text())
    assert "img" not in outline.tags
    assert [outline.text[tag].strip() for tag in ("h1", "span", "p")] == [
        HOSTILE, "Passed", description]
    assert "</script><!-- &amp;" in page_data(page)["scenario"]
