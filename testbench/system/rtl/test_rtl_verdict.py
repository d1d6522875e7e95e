"""A run passes a user's block only if it has tested it, as a simulator would."""

import json
import re

import pytest
from batch_helpers import rows_of
from conftest import SLOW, Qedsim, pair
from twins import BLOCKS, activity, busy, export, simulated

# Plusargs choose what these two blocks do wrong, so that each is built once.
PROBE = """
  logic [31:0] unset_q, set_q;
  int depth;
  always @(posedge clk_i) unset_q <= unset_q;
  always @(posedge clk_i or negedge rst_ni) set_q <= rst_ni ? set_q : '0;
  always_comb assert (set_q == '0);
  always @(posedge clk_i) if (rst_ni && $test$plusargs("trusting")) assert (unset_q == '0);
  initial $display("%m starts with %h", unset_q);
  initial if ($value$plusargs("depth=%d", depth)) $display("depth is %0d", depth);
  initial assert (!$test$plusargs("bad_start")) else $error("started badly");
  final $display("%m ends at %0d ns", $time);
  final if ($test$plusargs("bad_end")) $error("the scoreboard is not empty");
endmodule"""
LATE = """module late (
  input logic clk_i, rst_ni, frame_valid_i, frame_last_i, sealed_ready_i,
  input logic [63:0] now_i, input logic [511:0] frame_data_i, input logic [15:0] frame_length_i,
  output logic idle_o, frame_ready_o, sealed_valid_o, sealed_last_o,
  output logic [63:0] deadline_o, output logic [511:0] sealed_data_o,
  output logic [15:0] sealed_length_o);
  int delay = 0, waited_q;
  logic is_honest, is_due, ready;
  initial is_honest = $value$plusargs("honest=%d", delay) != 0;
  initial if ($value$plusargs("lying=%d", delay)) $display("it lies");
  assign is_due = waited_q == delay;
  assign frame_ready_o = ready && is_due;
  assign idle_o = !is_honest || !frame_valid_i;
  always @(posedge clk_i) waited_q <= rst_ni && frame_valid_i ? waited_q + int'(!is_due) : 0;
  qed_icrc i_icrc (.*, .frame_valid_i(frame_valid_i && is_due), .frame_ready_o(ready), .idle_o(),
                   .count_frames_o());
endmodule
"""
IWARP = {"nic": {"protocol": "iwarp"}}


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    home = Qedsim(tmp_path_factory.mktemp("blocks"))
    return {"qp_context": export(home, "qp_context", ("qp_context", "\nendmodule", PROBE)),
            "icrc": home.write(LATE, "late.sv")}


def seating(blocks, block, **keys):
    """One small WRITE, and a third host that takes no part."""
    scenario = pair(size=100, top={"rtl": {block: {"files": [str(blocks[block])], **keys}}})
    scenario["hosts"].append({"name": "bystander"})
    return scenario


def test_registers_start_from_the_seed_and_each_instance_has_its_name(qedsim, blocks):
    def starts(*options, **keys):
        stderr = qedsim.run(seating(blocks, "qp_context", **keys), *options).stderr
        assert "%Error" not in stderr
        found = re.findall(r"(\w+)\.nic0\.qp_context\.qed_qp_context starts with (\w+)", stderr)
        assert sorted(host for host, _ in found) == ["a", "b", "bystander"]
        return dict(found)

    first = starts()
    assert first == starts("--kernel", "shuffle")
    assert len({*first.values(), *starts("--seed", 2).values()}) == 6
    assert set(starts(initial="zero").values()) == {"00000000"}


def test_a_block_that_trusts_a_register_with_no_reset_fails(qedsim, blocks):
    run = qedsim.run(seating(blocks, "qp_context", plusargs="trusting"), status=1)
    assert re.match(r"a\.nic0\.qp_context, cycle 0 .*an assertion", run.results["failures"][0])
    run = qedsim.run(seating(blocks, "qp_context", plusargs="trusting", initial="zero"))
    assert qedsim.run(run.folder / "scenario.yaml").outputs() == run.outputs()


def test_an_assertion_in_an_initial_block_counts_though_one_before_reset_does_not(qedsim, blocks):
    run = qedsim.run(seating(blocks, "qp_context", plusargs=["bad_start"], hosts="a"), status=1)
    assert run.stderr.count("started badly") == run.stderr.count("%Error") == 1


def test_plusargs_arrive_with_or_without_their_plus(qedsim, blocks):
    for word in "depth=7", "+depth=7":
        assert "depth is 7" in qedsim.run(seating(blocks, "qp_context", plusargs=[word])).stderr


def test_final_blocks_run_once_at_the_end_and_can_fail_the_run(qedsim, blocks):
    run = qedsim.run(seating(blocks, "qp_context"))
    ends = [int(time) for time in re.findall(r"ends at (\d+) ns", run.stderr)]
    assert ends == pytest.approx([run.results["sim_time_ns"]] * 3, abs=4)
    run = qedsim.run(seating(blocks, "qp_context", plusargs=["bad_end"]), status=1)
    assert "the scoreboard is not empty" in run.stderr and not run.results["passed"]
    [failure] = run.results["failures"]
    assert failure.startswith("a.nic0.qp_context, in a final block: ")


def test_a_block_with_no_transfer_fails_unless_it_is_optional(qedsim, blocks):
    run = qedsim.run(seating(blocks, "icrc", hosts=["bystander"]), status=1)
    [failure] = run.results["failures"]
    assert "the RTL of icrc made no transfer" in failure
    run = qedsim.run(seating(blocks, "icrc", hosts=["bystander"], optional=True))
    assert re.search(r"^icrc +0 +frame, sealed$", run.stdout, re.MULTILINE)
    qedsim.run(run.folder / "scenario.yaml")


def test_transfers_are_counted_over_all_hosts(qedsim, blocks):
    run = qedsim.run(seating(blocks, "icrc"))
    # Beats of 64 bytes: three for the WRITE's 14 + 20 + 8 + 12 + 16 + 100 + 4, and one for its ACK.
    assert activity(run)["icrc"]["ports"] == {"frame": 4, "sealed": 4}
    assert activity(run)["icrc"]["transfers"] == 8
    assert re.search(r"^icrc +8 +-$", run.stdout, re.MULTILINE)
    assert "rtl" not in run.results


@pytest.mark.parametrize("delay", [1, 40, 5000])
@pytest.mark.parametrize("options", [[], ["--lockstep=transaction"], ["--kernel", "every-cycle"]])
def test_a_block_that_holds_work_while_it_says_idle_fails(qedsim, blocks, delay, options):
    qedsim.run(seating(blocks, "icrc", plusargs=f"honest={delay}"), *options)
    run = qedsim.run(seating(blocks, "icrc", plusargs=f"lying={delay}"), *options, status=1)
    assert re.match(r"a\.nic0\.icrc, .*idle_o was 1 at cycle \d+, yet .* a transfer at frame",
                    run.results["failures"][0])


def test_probing_an_idle_block_changes_no_result_and_no_wave(qedsim):
    path = export(qedsim, "qp_context")
    ours = qedsim.run("one-write", "--vcd", "--rtl", "qp_context")
    copy = qedsim.run("one-write", "--vcd", "--rtl", f"qp_context={path}")
    assert simulated(copy) == simulated(ours) and activity(copy) == activity(ours)
    assert copy.outputs()["waves.vcd"] == ours.outputs()["waves.vcd"]


@pytest.mark.parametrize("seed", range(2, 22 if SLOW else 5))
def test_our_twins_depend_on_no_power_up_value(qedsim, seed):
    scenario = busy() if SLOW else "hello"
    run = qedsim.run(scenario, "--seed", seed, "--pcap", "--lockstep", "--quiet")
    assert run.stderr == ""
    assert simulated(run) == simulated(qedsim.run(scenario, "--seed", seed, "--pcap"))


def mixed(**top):
    """A RoCE pair, a and b, beside an iWARP pair, the group `i`."""
    scenario = pair(size=100, top=top)
    scenario["hosts"].append({"name": "i", "count": 2, **IWARP})
    scenario["workloads"].append({"name": "tcp", "kind": "verbs", "from": "i0", "to": "i1"})
    return scenario


@pytest.mark.parametrize("scenario, options", [
    (pair(top=IWARP), ["--rtl", "icrc"]), (pair(top=IWARP), ["--rtl", "all,icrc"]),
    (pair(top=IWARP), ["--vectors", "icrc"]),
    (mixed(rtl={"icrc": {"hosts": ["a", "i"]}}), [])])
def test_naming_a_block_that_the_nic_lacks_is_bad_input(qedsim, scenario, options):
    run = qedsim.run(scenario, *options, status=2)
    assert "has an iWARP NIC, and so has no block icrc" in run.stderr


def test_version_1_loses_our_twin_of_a_missing_block_but_never_a_users(qedsim, blocks):
    def scenario(version, **keys):
        return pair(top={**IWARP, "version": version, "rtl": {"icrc": keys, "cnq": {}}})

    run = qedsim.run(scenario(1))
    assert "rtl.icrc is dropped" in run.stderr and list(activity(run)) == ["cnq"]
    assert "rtl.icrc has no effect" in qedsim.run(scenario(2), status=2).stderr
    assert "has no block icrc" in qedsim.run(scenario(1, files=str(blocks["icrc"])),
                                             status=2).stderr


def test_all_takes_the_blocks_that_each_nic_has(qedsim):
    run = qedsim.run(pair(top=IWARP), "--rtl", "all", "--vectors", "all")
    assert set(activity(run)) == set(BLOCKS) - {"icrc"}
    assert all(block["transfers"] > 0 for block in activity(run).values())
    assert not list(run.folder.glob("*icrc*"))
    qedsim.run(run.folder / "scenario.yaml")

    run = qedsim.run(mixed(), "--rtl", "icrc", "--vectors", "icrc")
    assert sorted(file.name for file in run.folder.glob("*.vectors")) == [
        "a.nic0.icrc.vectors", "b.nic0.icrc.vectors"]


def test_lockstep_is_a_key_and_is_stored_with_the_run(qedsim, blocks):
    late = seating(blocks, "icrc", plusargs="honest=2")
    qedsim.run({**late, "lockstep": "transaction"})
    failed = qedsim.run({**late, "lockstep": "cycle"}, status=1)
    assert "in the C++ block" in failed.results["failures"][0]
    by_option = qedsim.run({**late, "lockstep": "transaction"}, "--lockstep", status=1)
    assert by_option.outputs() == failed.outputs()
    assert qedsim.run(by_option.folder / "scenario.yaml", status=1).results == failed.results
    assert set(activity(qedsim.run(pair(top={"lockstep": "cycle"})))) == set(BLOCKS)


def test_regress_and_sweep_take_lockstep(qedsim, blocks):
    path = qedsim.write(seating(blocks, "icrc", plusargs="honest=2"))
    assert qedsim("regress", "--lockstep=transaction", path).returncode == 0
    failed = qedsim("regress", "--lockstep", path)
    assert failed.returncode == 1 and "--lockstep=cycle" in failed.stdout

    for options, expected in ([], ["passed"] * 2), (["--lockstep"], ["passed", "failed"]):
        qedsim("sweep", path, "--vary", "rtl.icrc.plusargs=honest=0,honest=2", "--out", "grid",
               *options)
        assert [row["status"] for row in rows_of(qedsim.folder / "grid")] == expected

    assert qedsim("regress", "one-write", "--lockstep", "--out", "all").returncode == 0
    [record] = (qedsim.folder / "all").rglob("run.json")
    assert set(json.loads(record.read_text())["rtl"]) == set(BLOCKS)
