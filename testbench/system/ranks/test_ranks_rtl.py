"""RTL on any rank. The twins and designs are those that the tests in rtl/ build."""

import re
from pathlib import Path

import pytest
from conftest import ROOT, pair
from fabric_helpers import verbs
from rank_helpers import assert_ranks_agree, assert_same_files, assert_split, counts, record
from twins import BLOCKS, busy, export

PIPE = {"files": [str(ROOT / "docs/examples/cable/pipe.sv")], "rx": "s_axis_", "tx": "m_axis_",
        "parameters": {"Stages": 1, "Width": 512}, "clocks": {"clk": "250MHz"},
        "resets": {"rst": "high"}}
STOP = """
  int unsigned cycles = 0;
  always @(posedge clk) begin
    cycles <= cycles + 1;
    if (cycles == 100) $stop;
  end
"""
SMALL = pair(size=9000, count=3, qps=2, completion="interrupt")


def assert_rtl_agrees(qedsim, scenario, *options, ranks):
    """The first run builds whatever is not in the cache, and prints its progress."""
    qedsim.run(scenario, *options, "--ranks", 2)
    return assert_ranks_agree(qedsim, scenario, *options, ranks=ranks)


@pytest.mark.parametrize("options", [[], ["--lockstep"]], ids=["alone", "lockstep"])
def test_all_twins_on_both_hosts(qedsim, options):
    run = assert_rtl_agrees(qedsim, SMALL, "--rtl", "all", "--pcap", *options, ranks=counts(2))
    assert all(record(run)["rtl"][block]["transfers"] > 0 for block in BLOCKS)


def test_vectors_of_each_rank(qedsim):
    run = assert_rtl_agrees(qedsim, SMALL, "--vectors", "all", ranks=counts(3))
    assert {f"{host}.nic0.{block}.vectors" for host in "ab" for block in BLOCKS} \
        < set(record(run)["files"])


def test_coverage_is_summed_over_ranks(qedsim):
    run = assert_rtl_agrees(qedsim, SMALL, "--rtl", "qp_context", "--coverage", ranks=counts(2))
    assert re.search(r"' [1-9]\d*$", (run.folder / "coverage.dat").read_text(), re.MULTILINE)


@pytest.mark.parametrize("hosts", [["b"], ["a", "b"]], ids=["last-rank", "both"])
def test_a_twins_inner_signals_and_its_view(qedsim, hosts):
    scenario = {**SMALL, "rtl": {"qp_context": {"hosts": hosts}}}
    run = assert_rtl_agrees(qedsim, scenario, "--vcd", ranks=counts(2))
    assert f"\n{hosts[0]}.nic0.qp_context.rtl." in (run.folder / "qp_context.gtkw").read_text()


def test_a_faulty_twin_on_the_last_rank_fails_the_run(qedsim):
    source = export(qedsim, "qp_context", ("qp_context", "waiting && !filling", "waiting"))
    scenario = busy(rtl={"qp_context": {"files": [str(source)], "hosts": ["b"]}})
    alone, split = (qedsim.run(scenario, "--lockstep", "--pcap", "--ranks", count, status=1)
                    for count in (1, 2))
    assert_split(split, 2)
    assert_same_files(split, alone)
    failure = split.results["failures"][0]
    assert failure.startswith("b.nic0.qp_context, ")
    assert split.stderr.count(failure.splitlines()[0]) == 1
    assert "lockstep.vcd" in record(split)["files"]


@pytest.mark.parametrize("link, direction", [("a", "tx"), ("b", "rx"), ("b", "tx")])
def test_a_design_in_a_cable(qedsim, link, direction):
    """On three ranks, both cables are cut."""
    block = {"name": "block", "link": link, "direction": direction, "rtl": PIPE}
    scenario = pair(top={"fabric": {"inline": [block]},
                         "faults": [{"link": link, "action": "drop", "nth": 2}]},
                    size=9000, count=3, ack_timeout="1ms")
    run = assert_rtl_agrees(qedsim, scenario, "--pcap", "--series", "1us", ranks=counts(3))
    assert record(run)["rtl"]["block"]["transfers"] > 0


def with_stopping_designs(qedsim, links):
    """In each of these cables, a design that calls $stop in its 100th cycle."""
    source = Path(PIPE["files"][0]).read_text().replace("endmodule", STOP + "endmodule")
    design = {**PIPE, "files": [qedsim.write(source, "stopping.sv").name]}
    inline = [{"name": name, "link": link, "direction": "tx", "rtl": design}
              for name, link in links.items()]
    return pair(top={"fabric": {"inline": inline}}, size=9000, count=3)


def test_of_designs_that_fail_at_one_instant_the_same_is_blamed(qedsim):
    scenario = with_stopping_designs(qedsim, {"first": "b", "second": "a"})
    alone, split = (qedsim.run(scenario, "--pcap", "--ranks", count, status=1) for count in (1, 3))
    assert_split(split, 3)
    assert_same_files(split, alone)
    assert split.results["failures"][0].startswith("first, ")
    # 400 ns for the cycles, 50 us, and twice a cable's delay.
    assert split.results["sim_time_ns"] == pytest.approx(400 + 50_000 + 2 * 1000, abs=100)


def test_the_wall_limit_holds_after_a_design_has_failed(qedsim):
    """The long cable puts the run's end two seconds after the failure, and c keeps it busy."""
    scenario = with_stopping_designs(qedsim, {"block": "a"})
    scenario["hosts"] += [{"name": "c"}, {"name": "far"}]
    scenario["fabric"]["links"] = [*([host, "hub"] for host in "abc"),
                                   {"ends": ["far", "hub"], "delay": "1s"}]
    scenario["workloads"].append(verbs("busy", "b", "c", size="64KiB", count=10**9))
    qedsim.run(scenario, "--set", "stop=1us", status=1)  # This builds the design.
    run = qedsim.run(scenario, "--wall-limit", "1s", status=1)
    assert run.results["failures"][0].startswith("block, ")
    assert run.results["sim_time_ns"] < 1e9 and run.load["status"] == "rtl_failed"


def test_a_host_that_is_a_design_keeps_the_run_on_one_rank(qedsim):
    design = {"name": "dut", "rtl": {**PIPE, "optional": True}}
    run = qedsim.run({**SMALL, "hosts": [*SMALL["hosts"], design]}, "--ranks", 2)
    assert re.search("'dut' is .* the run has one rank", run.stderr) and record(run)["ranks"] == 1
