"""`nic.model`, and the clock and data path of each NIC."""

import pytest
from conftest import SLOW, incast, pair
from fabric_helpers import assert_kernel_modes_agree, series
from twins import simulated
from waves_helpers import run_waves

FAST = {"nic": {"model": "400g"}}
# Everything from the preamble to the gap, on RoCEv2 and IPv4.
OVERHEAD = 82


def goodput(qedsim, scenario):
    run = qedsim.run(scenario)
    assert run.results["totals"]["drops"] == 0
    return run.load["goodput_gbps"]


@pytest.mark.parametrize("op", ["write", "send", "read"])
@pytest.mark.parametrize("mtu", [1024, 4096])
@pytest.mark.parametrize("gbps", [200, 400])
def test_a_model_fills_its_link(qedsim, gbps, mtu, op):
    scenario = pair(top={"nic": {"model": f"{gbps}g"}}, op=op, mtu=mtu, size="256KiB", count=40)
    assert 0.95 < goodput(qedsim, scenario) / (gbps * mtu / (mtu + OVERHEAD)) < 1


def test_iwarps_window_covers_the_faster_link(qedsim):
    # A segment of 1538 bytes on the wire carries 1428 of payload. Slow start takes 60 us.
    scenario = pair(top={"nic": {"model": "400g", "protocol": "iwarp"}}, size="1MB", count=30)
    assert 0.93 < goodput(qedsim, scenario) / (400 * 1428 / 1538) < 1


@pytest.mark.parametrize("nic, gbps", [
    ({"data_path": 16}, 0.375 * 8 * 1024 / 68),
    ({"clock": "156.25MHz"}, 0.15625 * 8 * 1024 / 17),
    ({"model": "400g", "clock": "250MHz"}, 0.25 * 8 * 1024 / 9),
    ({"model": "400g", "pcie": {"gen": 3}}, 16 * 8 * 128 / 130 * 256 / 280)])
def test_a_given_key_wins_and_becomes_the_bottleneck(qedsim, nic, gbps):
    assert 0.96 < goodput(qedsim, pair(top={"nic": nic}, size="1MiB", count=6)) / gbps < 1


def test_a_slower_nic_lowers_only_its_own_link(qedsim):
    scenario = incast(4, size="2MB")
    scenario["hosts"][0].update(FAST)
    run = qedsim.run(scenario)
    assert run.stderr == "" and run.load["goodput_gbps"] > 350
    assert run.load["latency_ns"]["p50"] > 2e6 * 8 / 92.6
    assert qedsim.run(run.folder / "scenario.yaml").outputs() == run.outputs()
    assert "the link of 'src0' runs at 100Gbps" in qedsim.run(
        scenario, "--set", "fabric.link.rate=400G").stderr


def test_a_host_may_be_a_qed_among_faster_ones(qedsim):
    run = qedsim.run(pair(a={"nic": {"model": "qed"}}, top=FAST, size="2MB"))
    assert 85 < run.load["goodput_gbps"] < 92.6
    assert qedsim.run(run.folder / "scenario.yaml").outputs() == run.outputs()


@pytest.mark.parametrize("top, cause", [
    ({"fabric": {"link": {"rate": "400G"}}}, "400Gbps needs nic.model: 400g"),
    ({"fabric": {"links": [{"ends": ["a", "b"], "rate": "200G"}]}}, "needs nic.model: 200g"),
    ({**FAST, "fabric": {"link": {"rate": "800G"}}}, "400g with nic.data_path: 256"),
    ({"nic": {"rate_limiter": {"max_rate": "200G"}}}, "above the 100Gbps of this NIC's port"),
    ({"nic": {"clock": 375}}, "needs the unit"),
    ({"nic": {"data_path": 96}}, "powers of two"),
    ({**FAST, "rtl": {"icrc": {}}}, "this NIC's data path has 128"),
    ({"nic": {"clock": "390.625MHz"}, "rtl": {"cnq": {}}}, "needs whole MHz")])
def test_what_cannot_follow_is_refused(qedsim, top, cause):
    run = qedsim.run(pair(top=top), status=2)
    assert "s.yaml:1:" in run.stderr and cause in run.stderr


def test_a_model_whose_keys_are_all_given_is_refused(qedsim):
    stored = qedsim.run(pair(size=64)).folder / "scenario.yaml"
    run = qedsim.run(stored, "--set", "nic.model=400g", status=2)
    assert "each key that it would set is given" in run.stderr


def test_a_wider_data_path_takes_800_gbps(qedsim):
    top = {"nic": {"model": "400g", "data_path": 256}, "fabric": {"link": {"rate": "800G"}}}
    pcie = 16 * 32 * 128 / 130 * 256 / 280
    assert 0.95 < goodput(qedsim, pair(top=top, size="1MiB", count=12, mtu=4096)) / pcie < 1


def mixed_clocks():
    scenario = incast(2, {"nic": {"model": "400g", "dcqcn": {"enabled": True}},
                          "fabric": {"switch": {"ecn": {"kmax": "20KB"}}}},
                      size="300KB", completion="interrupt")
    scenario["hosts"][1]["members"] = {"src1": {"nic": {"clock": "1234.567MHz"}}}
    return scenario


def test_mixed_clocks_are_the_same_in_all_kernel_modes(qedsim):
    assert assert_kernel_modes_agree(qedsim, mixed_clocks()).results["totals"]["cnps"] > 0


def test_waveforms_count_each_nics_own_cycles(qedsim):
    _, waves = run_waves(qedsim, pair(a={"nic": {"clock": "1GHz"}}, b={"nic": {"clock": "250MHz"}},
                                      size=64))
    for host, period in ("a", 1000), ("b", 4000):
        changes = waves[f"{host}.nic0.cycle"]
        assert len(changes) > 50 and all(cycle == time // period for time, cycle in changes)


def recovering(clock):
    return pair(top={"nic": {"model": "400g", "clock": clock, "dcqcn": {"enabled": True}},
                     "faults": [{"link": "a", "direction": "tx", "action": "mark", "nth": 1}]},
                size="6MB", start="900us", completion="interrupt")


@pytest.mark.parametrize("clock", ["750MHz", "1234.567MHz"])
def test_limiters_keep_real_time_at_any_clock(qedsim, clock):
    found = series(qedsim.run(recovering(clock), "--series", "15us"))
    times = [930_000, 975_000, 1_020_000]
    assert [found["a.nic0.limiter0", "rate_gbps"][time] for time in times] == [200, 300, 350]
    assert [found["a.nic0", "sent_gbps"][time] for time in times] \
        == pytest.approx([rate * 1024 / 1106 for rate in (200, 300, 350)], rel=0.01)


def test_twins_follow_a_faster_nic_in_lockstep(qedsim):
    scenario = recovering("750MHz")
    blocks = "cnq,rate_limiter" + (",pbl_walker,qp_context" if SLOW else "")
    assert simulated(qedsim.run(scenario, "--rtl", blocks, "--lockstep")) \
        == simulated(qedsim.run(scenario))
