"""Slowdown: its ideal time, and its percentiles by flow size in a run and in a sweep."""

import math

import pytest
from batch_helpers import page_data
from fabric_helpers import cluster, rows

WEB_SEARCH = {0: 0, 10: 15, 20: 20, 30: 30, 50: 40, 80: 53, 200: 60, 1000: 70, 2000: 80, 5000: 90,
              10_000: 97, 30_000: 100}  # KB and percent.


def drawn(qedsim, **keys):
    qedsim.write("0 0\n1000 50\n9000 100\n", "sizes.txt")
    return cluster(3, {}, {"name": "load", "kind": "flows", "sizes": "sizes.txt", "load": 0.2,
                           "duration": "30us", **keys})


def assert_groups_describe(groups, flows):
    assert sum(int(group["flows"]) for group in groups) == len(flows)
    for group in groups:
        within = sorted(float(flow["slowdown"]) for flow in flows if
                        int(group["min_bytes"]) <= int(flow["bytes"]) <= int(group["max_bytes"]))
        assert int(group["flows"]) == len(within) == pytest.approx(len(flows) / len(groups), abs=3)
        for percent in 50, 95, 99:
            assert float(group[f"p{percent}"]) == within[math.ceil(len(within) * percent / 100) - 1]


@pytest.mark.parametrize("protocol", ["roce-v2", "iwarp"])
@pytest.mark.parametrize("gbps", [(1, 1, 1, 1), (1, 10, 10, 10), (10, 1, 10, 2)])
def test_an_idle_path_adds_only_the_hosts_time_to_the_ideal(qedsim, gbps, protocol):
    """A packet of 4 KiB takes 33 us on each of the slow links, and the hosts take under 8 us."""
    nodes = ["h0", "s0", "s1", "s2", "h1"]
    links = [{"ends": nodes[hop:hop + 2], "rate": f"{rate}Gbps"} for hop, rate in enumerate(gbps)]
    qedsim.write("".join(f"0 1 0 100 {size} {10 * (1 + i)}ms\n"
                         for i, size in enumerate([0, 3000, 4100, 12_288])), "flows.txt")
    load = {"name": "load", "kind": "flows", "mtu": 4096, "file": "flows.txt"}
    run = qedsim.run(cluster(2, {"links": links}, load, nic={"protocol": protocol}))
    for flow in rows(run.folder / "load.flows.csv"):
        taken = int(flow["finish_ns"]) - int(flow["start_ns"])
        assert 0 < taken - taken / float(flow["slowdown"]) < 8000, flow


def test_the_ideal_path_is_the_best_of_those_with_the_fewest_links(qedsim):
    links = [["h0", "in"], {"ends": ["in", "slow"], "rate": "1Gbps"}, ["in", "fast"],
             ["slow", "out"], ["fast", "out"], ["out", "h1"]]
    qedsim.write("".join(f"0 1 0 100 100KB {2 * i}ms\n" for i in range(1, 9)), "flows.txt")
    slowdown = qedsim.run(cluster(2, {"links": links}, {"name": "load", "kind": "flows",
                                                        "file": "flows.txt"})).load["slowdown"]
    assert 1 < slowdown["min"] < 1.4 and slowdown["max"] > 40


def test_a_run_gives_the_percentiles_of_ten_equal_groups(qedsim):
    run = qedsim.run(drawn(qedsim), "--report")
    groups = rows(run.folder / "load.slowdown.csv")
    assert len(groups) == 10
    assert_groups_describe(groups, rows(run.folder / "load.flows.csv"))
    assert page_data(run.folder / "report.html")["workloads"][0]["by_size"] \
        == [{key: float(value) for key, value in group.items()} for group in groups]


def test_flows_of_one_size_stay_in_one_group(qedsim):
    qedsim.write("0 1 0 100 500 0\n" * 30 + "0 1 0 100 7 0\n", "flows.txt")
    run = qedsim.run(cluster(2, {}, {"name": "load", "kind": "flows", "file": "flows.txt"}))
    assert [(group["max_bytes"], group["flows"])
            for group in rows(run.folder / "load.slowdown.csv")] == [("500", "31")]


def test_a_sweep_pools_the_seeds_of_each_point(qedsim):
    key, out = "workloads.load.load", qedsim.folder / "sweep"
    done = qedsim("sweep", qedsim.write(drawn(qedsim)), "--vary", f"{key}=0.1,0.3", "--seeds", 2,
                  "--out", out)
    assert done.returncode == 0, done.stderr
    for load, line in zip(["0.1", "0.3"], page_data(out / "sweep.html")["slowdowns"], strict=True):
        flows = [flow for run in rows(out / "sweep.csv") if run[key] == load
                 for flow in rows(out / run["folder"] / "load.flows.csv")]
        groups = [row for row in rows(out / "slowdown.csv") if row[key] == load]
        assert_groups_describe(groups, flows)
        assert_groups_describe(line["groups"], flows)

    assert qedsim("sweep", "one-write", "--out", out).returncode == 0
    assert not (out / "slowdown.csv").exists()


def test_web_search_names_the_published_sizes_unless_it_names_a_file(qedsim):
    def sizes(name):
        run = qedsim.run(drawn(qedsim, sizes=name, duration="1ms"))
        return [int(flow["bytes"]) for flow in rows(run.folder / "load.flows.csv")]

    qedsim.write("".join(f"{size}KB {share}\n" for size, share in WEB_SEARCH.items()), "web.txt")
    assert sizes("web-search") == sizes("web.txt") != []
    qedsim.write("1MB 100\n", "web-search")
    assert set(sizes("web-search")) == {10**6}
