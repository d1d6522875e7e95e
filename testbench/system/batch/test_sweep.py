"""sweep on one machine. test_slurm.py and slow_slurm.py have it on Slurm."""

import json
import os
import signal

import pytest
from batch_helpers import (ENDLESS, HOSTILE, SMALL, await_that, on_a_full_disk, page_data,
                           ranks_of_runs, rows_of, runs_in, started)
from conftest import pair, tool

SIZE, COUNT, BYTES = "workloads.load.size", "workloads.load.count", "workloads.load.bytes"


def sweep(qedsim, *options, status=0, scenario=SMALL):
    process = qedsim("sweep", qedsim.write(scenario), "--out", "grid", *options)
    assert process.returncode == status, process.stdout + process.stderr
    return rows_of(qedsim.folder / "grid")


def stamps(qedsim):
    return {path: path.stat().st_mtime_ns for path in qedsim.folder.glob("grid/**/results.json")}


def test_a_grid_has_a_row_for_each_point_and_seed_in_order(qedsim):
    rows = sweep(qedsim, "--vary", f"{SIZE}=100,1KB", "--vary", f"{COUNT},nic.pcie.lanes=1:4,3:8",
                 "--seeds", 2, "--set", "seed=5", "--metric", BYTES, "-j", 2)
    assert list(rows[0]) == [SIZE, COUNT, "nic.pcie.lanes", "seed", "status", BYTES, "folder"]
    assert [list(row.values())[:-1] for row in rows] == [
        [size, str(count), lanes, seed, "passed", str(length * count)]
        for size, length in [("100", 100), ("1KB", 1000)]
        for count, lanes in [(1, "4"), (3, "8")] for seed in "56"]
    results = json.loads((qedsim.folder / "grid" / rows[-1]["folder"] / "results.json").read_text())
    assert (results["seed"], results["workloads"]["load"]["bytes"]) == (6, 3000)
    assert len(page_data(qedsim.folder / "grid/sweep.html")["rows"]) == 8


def test_a_value_may_be_a_mapping_and_gives_what_a_run_does(qedsim):
    link = "{rate: 10G, delay: 2us}"
    rows = sweep(qedsim, "--vary", f"fabric.link={link},null")
    alone = qedsim.run(SMALL, "--set", f"fabric.link={link}").load
    assert [row["fabric.link"] for row in rows] == [link, "null"]
    assert float(rows[0]["workloads.load.goodput_gbps"]) == alone["goodput_gbps"]
    assert int(rows[1]["workloads.load.latency_ns.p99"]) < alone["latency_ns"]["p99"]


def test_runs_on_ranks_give_the_same_table_whatever_their_verdicts(qedsim):
    options = "--vary", f"{SIZE}=64k,100,200", "--set", f"expect=[{BYTES} > 200]", "-j", 2
    rows = sweep(qedsim, *options, "--ranks", 2, status=2)
    assert [row["status"] for row in rows] == ["bad_input", "failed", "passed"]
    assert ranks_of_runs(qedsim.folder / "grid") == [2, 2]
    assert qedsim("sweep", "s.yaml", *options, "--out", "alone").returncode == 2
    assert rows == rows_of(qedsim.folder / "alone")
    # The number of ranks changes no result, so it is no reason to repeat a run.
    before = stamps(qedsim)
    assert sweep(qedsim, *options, "--ranks", 3, status=2) == rows and stamps(qedsim) == before


def test_ctrl_c_leaves_no_rank_of_a_sweep(qedsim):
    with started(qedsim, "sweep", qedsim.write(ENDLESS), "--ranks", 2, "--out", "grid") as process:
        await_that(lambda: list(qedsim.folder.glob("grid/runs/*/*/scenario.yaml")))
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130
    await_that(lambda: not runs_in(qedsim.folder))


@pytest.mark.parametrize("value", ["0", "4097", "mpi"])
def test_a_sweep_takes_only_a_number_of_ranks(qedsim, value):
    process = qedsim("sweep", qedsim.write(SMALL), "--ranks", value)
    assert process.returncode == 2 and "--ranks" in process.stderr


def test_failed_and_invalid_points_lose_no_other(qedsim):
    rows = sweep(qedsim, "--vary", f"{SIZE}=64k,100,200", "--set", f"expect=[{BYTES} > 200]",
                 "--metric", BYTES, status=2)
    assert [(row["status"], row[BYTES]) for row in rows] == [
        ("bad_input", ""), ("failed", "200"), ("passed", "400")]


def test_a_metric_may_be_of_a_host_that_only_some_points_have(qedsim):
    scenario = pair(a={"count": 1}, size=64, count=1)
    metric = "hosts.a1.nic0.requester.data_packets"
    rows = sweep(qedsim, "--vary", "hosts.a.count=1,2", "--metric", metric, scenario=scenario)
    assert [row[metric] for row in rows] == ["", "1"]


def test_after_ctrl_c_it_goes_on_with_what_is_not_done(qedsim):
    words = "sweep", qedsim.write(SMALL), "--out", "grid", "-j", 1, "--metric", BYTES, "--vary"
    with started(qedsim, *words, f"{COUNT}=1,1e12,3") as process:
        await_that(lambda: len(list(qedsim.folder.glob("grid/runs/*/*/scenario.yaml"))) == 2)
        assert "at work" in qedsim(*words, f"{COUNT}=1").stderr
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130
    assert runs_in(qedsim.folder) == []
    first, *_ = rows = rows_of(qedsim.folder / "grid")
    assert [(row["status"], row[BYTES]) for row in rows] == [
        ("passed", "4096"), ("interrupted", ""), ("not_run", "")]

    before = stamps(qedsim)
    done = qedsim.folder / "grid" / first["folder"] / "results.json"
    assert qedsim(*words, f"{COUNT}=1,1e12", "--wall-limit", "50ms").returncode == 1
    assert [row["status"] for row in rows_of(qedsim.folder / "grid")] == ["passed", "wall_limit"]
    assert qedsim(*words, f"{COUNT}=1,3").returncode == 0
    assert [row[BYTES] for row in rows_of(qedsim.folder / "grid")] == ["4096", "12288"]
    assert stamps(qedsim)[done] == before[done]


def test_results_are_used_again_only_while_scenario_and_inputs_stay_the_same(qedsim):
    def measured(metric, **keys):
        [row] = sweep(qedsim, "--vary", f"{SIZE}=10", "--metric", metric,
                      scenario=pair(source_file="data", **keys))
        return row[metric], len(stamps(qedsim))

    qedsim.write("x" * 25, "data")
    assert measured(BYTES) == ("25", 1)
    assert measured("workloads.load.messages") == ("3", 1)
    qedsim.write("x" * 26, "data")
    assert measured(BYTES) == ("26", 2)
    assert measured(BYTES, qps=2) == ("52", 3)


def test_editing_the_scenario_changes_no_run_that_still_waits(qedsim):
    words = "sweep", qedsim.write(SMALL), "--out", "grid", "-j", 1, "--metric", BYTES
    with started(qedsim, *words, "--vary", f"{COUNT}=1e12,3") as process:
        await_that(lambda: runs_in(qedsim.folder))
        qedsim.write(pair(size=1))
        os.kill(runs_in(qedsim.folder)[0], signal.SIGKILL)
        assert process.wait() == 1
    assert [(row["status"], row[BYTES]) for row in rows_of(qedsim.folder / "grid")] == [
        ("killed", ""), ("passed", "12288")]


@pytest.mark.parametrize("pattern", ["sweep.csv", "sweep.html", "runs/*/point.yaml"])
def test_it_replaces_its_own_files_and_keeps_one_that_is_edited(qedsim, pattern):
    sweep(qedsim)
    sweep(qedsim, "--seeds", 2)
    assert not list(qedsim.folder.rglob("*~"))
    [path] = qedsim.folder.glob(f"grid/{pattern}")
    edited = path.read_text() + "# mine\n"
    path.write_text(edited)
    sweep(qedsim)
    assert [path.read_text() for path in qedsim.folder.rglob("*~")] == [edited]


def test_a_file_or_a_link_of_the_users_is_moved_aside(qedsim):
    notes = qedsim.write("mine", "sweep.csv")
    (qedsim.folder / "sweep.html").symlink_to("elsewhere")
    process = qedsim("sweep", qedsim.write(SMALL), "--out", ".")
    assert process.returncode == 0 and "is now './sweep.csv.~1~'" in process.stderr
    assert notes.with_name("sweep.csv.~1~").read_text() == "mine"
    assert notes.with_name("sweep.html.~1~").is_symlink()


def test_an_input_under_the_name_of_the_table_is_refused(qedsim):
    source = qedsim.write("mine", "sweep.csv")
    process = qedsim("sweep", qedsim.write(pair(source_file="sweep.csv")), "--out", ".")
    assert process.returncode == 2 and "is an input" in process.stderr
    assert source.read_text() == "mine"


def test_on_a_full_disk_it_exits_2_and_loses_no_result(qedsim):
    sweep(qedsim, "--vary", f"{COUNT}=1")
    before = stamps(qedsim)
    process = on_a_full_disk(qedsim, 2000, "sweep", "s.yaml", "--out", "grid", "--vary",
                             f"{COUNT}=1,2")
    assert process.returncode == 2 and "cannot write" in process.stderr
    assert [row["status"] for row in sweep(qedsim, "--vary", f"{COUNT}=1,2")] == ["passed"] * 2
    assert before.items() < stamps(qedsim).items()


def test_values_stay_text_in_the_table_and_the_page(qedsim):
    value = json.dumps(HOSTILE + "</script>")
    rows = sweep(qedsim, "--vary", f"description={value},=SUM(A1),-1")
    assert [row["description"] for row in rows] == [value, "'=SUM(A1)", "-1"]
    page = qedsim.folder / "grid/sweep.html"
    assert "<img" not in page.read_text() and page_data(page)["axes"][0]["steps"][0] == value


@pytest.mark.parametrize("options, complaint", [
    (["--vary", "workloads.load.szie=1,2"], "the nearest is 'size'"),
    (["--vary", SIZE], "expected KEY=A,B,C"),
    (["--vary", f"{SIZE}=1,,2"], "is empty"),
    (["--vary", f"{SIZE}=[1,2"], "lacks its partner"),
    (["--vary", f"{SIZE},{COUNT}=1:2,3"], "'3' should hold 2 values"),
    (["--vary", f"{SIZE}=1", "--vary", f"{SIZE}=2"], "varied twice"),
    (["--vary", "seed=1,2", "--seeds", 2], "cannot go with"),
    (["--vary", f"{SIZE}=1,2", "--seeds", 50_001], "more than"),
    (["--metric", "workloads.load.goodput"], "the nearest is 'goodput_gbps'"),
    (["--metric", "totals"], "not a single value"),
    (["--out", "s.yaml/grid"], "cannot make the folder"),
])
def test_a_bad_command_exits_2_and_writes_nothing(qedsim, options, complaint):
    scenario = qedsim.write(SMALL)
    process = qedsim("sweep", scenario, *options)
    assert process.returncode == 2 and complaint in process.stderr
    assert list(qedsim.folder.iterdir()) == [scenario]


def test_without_slurm_it_says_so_and_its_script_keeps_names_as_text(qedsim, monkeypatch):
    scenario = qedsim.write(SMALL, f"{HOSTILE}.yaml")
    words = "sweep", scenario.name, "--vary", f"description={json.dumps(HOSTILE)},plain", "--slurm"
    with monkeypatch.context() as without:
        without.setenv("PATH", str(qedsim.folder))
        process = qedsim(*words)
    assert process.returncode == 2 and "cannot run 'sbatch'" in process.stderr

    folder = qedsim.folder / f"out/{HOSTILE}-sweep"
    for task in "01":
        monkeypatch.setenv("SLURM_ARRAY_TASK_ID", task)
        tool("sh", folder / "slurm/job.sh")
    assert "2 of 2 runs are done already" in qedsim(*words).stdout
    assert not list(qedsim.folder.rglob("pwned"))
