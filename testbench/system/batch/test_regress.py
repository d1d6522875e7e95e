"""regress, its golden traces, and diff."""

import json
import os
import re
import signal
import subprocess
import xml.etree.ElementTree as xml

import pytest
import yaml
from batch_helpers import ENDLESS, HOSTILE, SMALL, await_that, on_a_full_disk, runs_in, started
from conftest import frames, pair

FAILING = {**SMALL, "expect": ["totals.drops > 0"]}


def suite(qedsim, **scenarios):
    for name, scenario in scenarios.items():
        (qedsim.folder / "suite" / name).parent.mkdir(parents=True, exist_ok=True)
        qedsim.write(scenario, f"suite/{name}.yaml")
    return "suite"


def verdicts(qedsim):
    """By the name of each case in junit.xml, what has gone wrong with it."""
    cases = xml.parse(qedsim.folder / "junit.xml").findall(".//testcase")
    return {case.get("name"): next((f"{part.tag} {part.get('type')}" for part in case
                                    if part.get("type")), None) for case in cases}


def repeat(qedsim, output):
    [command] = re.findall(r"repeat: (.*)", output)
    return subprocess.run(command, shell=True, cwd=qedsim.folder, text=True, capture_output=True)


@pytest.fixture
def golden(qedsim):
    """The words that hold a small scenario to the trace that it has just been given."""
    words = "regress", suite(qedsim, small=SMALL), "--golden", "gold"
    assert qedsim(*words, "--update").returncode == 0
    return words


def test_folders_and_seeds_give_a_case_each_and_a_failure_can_be_repeated(qedsim):
    folder = suite(qedsim, **{"good": {**SMALL, "seed": 7},
                              "deep/odd": {**SMALL, "expect": ["seed != 2"]}})
    process = qedsim("regress", folder, "one-write", "--seeds", 2, "-j", 2, "--junit", "junit.xml")
    assert process.returncode == 1
    assert verdicts(qedsim) == {
        "deep/odd seed 1": None, "deep/odd seed 2": "failure failed", "good seed 7": None,
        "good seed 8": None, "one-write seed 1": None, "one-write seed 2": None}
    totals = xml.parse(qedsim.folder / "junit.xml").getroot().attrib
    assert (totals["tests"], totals["failures"], totals["errors"]) == ("6", "1", "0")
    again = repeat(qedsim, process.stdout)
    assert again.returncode == 1 and "expected seed != 2" in again.stderr


def test_the_outputs_of_earlier_runs_are_no_scenarios(qedsim):
    assert qedsim("sweep", qedsim.write(SMALL)).returncode == 0
    for _ in range(2):
        assert qedsim("regress", ".", "s.yaml", "--junit", "junit.xml").returncode == 0
        assert verdicts(qedsim) == {"s seed 1": None}


def test_a_bad_scenario_and_an_endless_one_lose_no_other(qedsim):
    folder = suite(qedsim, bad="hosts: [{nmae: a}]", endless=ENDLESS)
    process = qedsim("regress", folder, "--wall-limit", "100ms", "--junit", "junit.xml")
    assert process.returncode == 2 and "suite/bad.yaml:1:10" in process.stdout
    assert verdicts(qedsim) == {"bad": "error bad_input", "endless seed 1": "failure wall_limit"}


def test_a_run_that_ignores_its_limit_is_killed(qedsim):
    with started(qedsim, "regress", qedsim.write(ENDLESS), "--wall-limit", "1s") as process:
        await_that(lambda: runs_in(qedsim.folder))
        os.kill(runs_in(qedsim.folder)[0], signal.SIGSTOP)
        assert process.wait() == 1 and "was killed" in process.stdout.read()
    assert runs_in(qedsim.folder) == []


def test_a_crash_is_no_pass_though_good_results_lie_in_its_folder(qedsim):
    words = "regress", "s.yaml", "--junit", "junit.xml"
    qedsim.write(SMALL)
    assert qedsim(*words).returncode == 0
    qedsim.write(ENDLESS)
    with started(qedsim, *words) as process:
        await_that(lambda: runs_in(qedsim.folder))
        os.kill(runs_in(qedsim.folder)[0], signal.SIGUSR1)
        assert process.wait() == 3
    assert verdicts(qedsim) == {"s seed 1": "error crashed"}


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_however_it_is_ended_it_leaves_no_child_and_no_case_that_passes(qedsim, number, status):
    words = "regress", qedsim.write(ENDLESS), "--seeds", 3, "-j", 2, "--junit", "junit.xml"
    with started(qedsim, *words) as process:
        await_that(lambda: len(list(qedsim.folder.glob("out/regress/s/*/scenario.yaml"))) == 2)
        os.killpg(process.pid, number)
        assert process.wait() == status
    await_that(lambda: runs_in(qedsim.folder) == [], 0 if number == signal.SIGINT else 60)
    assert [verdict.split()[0] for verdict in verdicts(qedsim).values()] == ["error"] * 3


def test_on_a_full_disk_it_exits_2_and_neither_passes_nor_harms_a_trace(qedsim, golden):
    trace = qedsim.folder / "gold/small.trace"
    whole = trace.read_bytes()
    process = on_a_full_disk(qedsim, 2000, *golden, "--update", "--junit", "junit.xml")
    assert process.returncode == 2 and trace.read_bytes() == whole
    assert "cannot write" in xml.parse(qedsim.folder / "junit.xml").find(".//error").get("message")


@pytest.mark.parametrize("scenario, workload, block, stage, steps", [
    # One cycle is 8/3 ns. A request and its ACK each pass a parser.
    ("one-write", "write", "doorbell", "doorbell", "23"),
    ("one-write", "write", "parser", "wire", "56"),
    # Its other workloads queue, which shifts their time between the stages.
    ("hello", "send", "parser", "wire", "56"),
])
def test_a_block_that_is_one_cycle_slower_fails_and_is_named(qedsim, scenario, workload, block,
                                                             stage, steps):
    words = "regress", scenario, "--golden", "gold"
    assert qedsim(*words, "--update").returncode == qedsim(*words).returncode == 0
    process = qedsim(*words, "--set", f"nic.{block}.latency=7")
    assert process.returncode == 1
    assert re.search(rf"the same frames pass at other times; stage {stage} of '{workload}' has "
                     rf"moved most, by \+[{steps}] ns\n +nic.{block}.latency +6 -> 7 ",
                     process.stdout), process.stdout
    assert repeat(qedsim, process.stdout).returncode == 1


def test_a_setting_that_changes_nothing_fails_nothing(qedsim, golden):
    assert qedsim(*golden, "--set", "workloads.load.retry_count=6").returncode == 0


def test_one_other_byte_of_payload_is_noticed(qedsim):
    words = "regress", qedsim.write(pair(source_file="data")), "--golden", "gold"
    qedsim.write("the first", "data")
    assert qedsim(*words, "--update").returncode == 0
    qedsim.write("the fir5t", "data")
    process = qedsim(*words)
    assert process.returncode == 1 and "the frames hold other bytes" in process.stdout
    assert re.findall(r"(\S+) +\S+ ->", process.stdout) == [
        "frames.a.nic0.sent.content", "frames.b.nic0.received.content"]


def crc64_xz(data):
    crc = 2**64 - 1
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xC96C5795D7870F42 if crc & 1 else 0)
    return crc ^ 2**64 - 1


def test_a_trace_is_yaml_and_its_digest_is_that_of_the_capture(qedsim, golden):
    assert crc64_xz(b"123456789") == 0x995DC9BBDF1939FA
    trace = yaml.safe_load((qedsim.folder / "gold/small.trace").read_text())
    run = qedsim.run(SMALL, "--pcap")
    sent = [frame for frame in frames(run.folder / "a.nic0.pcap") if frame[11] == 1]
    assert trace["frames"]["a.nic0"]["sent"]["frames"] == len(sent) == 8
    assert trace["frames"]["a.nic0"]["sent"]["content"] == crc64_xz(b"".join(sent)) % 2**32
    assert trace["workloads"]["load"]["latency_ns"] == run.load["latency_ns"]


def test_a_trace_of_format_1_from_another_release_is_held_to_what_it_says(qedsim, golden):
    def outcome(packets):
        qedsim.write("golden_trace: 1\nqedsim: 0.0.1\nseed: 1\n"
                     "workloads:\n  load: {status: ok, bytes: 8192}\n"
                     f"totals: {{data_packets: {packets}}}\n"
                     "frames:\n  a.nic0: {sent: {frames: 8}}\n", "gold/small.trace")
        process = qedsim(*golden)
        return process.returncode, re.findall(r"(\S+) +(\S+ -> \S+)", process.stdout)

    assert outcome(8) == (0, [])
    assert outcome(9) == (1, [("totals.data_packets", "9 -> 8")])


@pytest.mark.parametrize("damage, status, complaint", [
    (lambda text: "\ufeff" + text.replace("\n", "\r\n"), 0, "1 passed"),
    (lambda text: re.sub(r"totals:.*\n", "", text), 1, "none -> 8"),
    (lambda text: text[:text.index("\nframes:")], 2, "it lacks 'frames'"),
    (lambda text: text.replace("trace: 1", "trace: 2"), 2, "small.trace:2:15: this qedsim reads"),
])
def test_a_damaged_trace_never_passes_and_update_mends_it(qedsim, golden, damage, status,
                                                          complaint):
    trace = qedsim.folder / "gold/small.trace"
    whole = trace.read_bytes()
    trace.write_bytes(damage(whole.decode()).encode())
    process = qedsim(*golden)
    assert process.returncode == status and complaint in process.stdout
    assert qedsim(*golden, "--update").returncode == 0 and trace.read_bytes() == whole


def test_only_the_scenarios_own_seed_needs_a_trace(qedsim, golden):
    assert qedsim(*golden, "--seeds", 2).returncode == 0
    assert qedsim(*golden, "--seed", 2, "--update").returncode == 0
    (qedsim.folder / "gold/small.trace").replace(qedsim.folder / "gold/small.seed2.trace")
    process = qedsim(*golden, "--seeds", 2)
    assert "no golden trace gold/small.trace" in process.stdout
    assert "differs from gold/small.seed2.trace" in process.stdout


def test_update_writes_no_trace_of_a_failure_and_replaces_nothing_but_traces(qedsim):
    (qedsim.folder / "gold").mkdir()
    notes = qedsim.write("mine", "gold/good.trace")
    process = qedsim("regress", suite(qedsim, good=SMALL, failing=FAILING), "--golden", "gold",
                     "--update")
    assert process.returncode == 2 and "is not replaced" in process.stdout
    assert list(notes.parent.iterdir()) == [notes] and notes.read_text() == "mine"


def test_update_replaces_values_and_keeps_a_trace_with_a_comment(qedsim, golden):
    trace = qedsim.folder / "gold/small.trace"
    assert qedsim(*golden, "--update", "--set", "nic.doorbell.latency=7").returncode == 0
    assert list(trace.parent.iterdir()) == [trace]
    edited = trace.read_text() + "# mine\n"
    trace.write_text(edited)
    assert qedsim(*golden, "--update").returncode == 0
    assert trace.with_name("small.trace.~1~").read_text() == edited


def test_the_junit_file_replaces_only_an_unedited_one(qedsim):
    words = "regress", qedsim.write(SMALL), "--junit", "junit.xml", "--out"
    report = qedsim.write("mine", "junit.xml")
    assert qedsim(*words, "one").returncode == qedsim(*words, "two").returncode == 0
    edited = report.read_text().replace("seed 1", "mine 1")
    report.write_text(edited)
    assert qedsim(*words, "two").returncode == 0
    assert [path.read_text() for path in sorted(qedsim.folder.glob("*~"))] == ["mine", edited]


def test_names_and_descriptions_stay_text_in_xml_and_in_the_command(qedsim):
    folder = suite(qedsim, **{HOSTILE: {**FAILING, "description": HOSTILE + "\x01</system-out>"}})
    assert qedsim("regress", folder, "--junit", "junit.xml").returncode == 1
    case = xml.parse(qedsim.folder / "junit.xml").find(".//testcase")
    assert case.get("name") == f"{HOSTILE} seed 1"
    assert case.find("system-out").text == HOSTILE + "\ufffd</system-out>"
    assert repeat(qedsim, case.find("failure").text).returncode == 1
    assert not (qedsim.folder / "pwned").exists()


@pytest.mark.parametrize("words, complaint", [
    (["helo"], "the nearest is 'hello'"),
    (["empty"], "holds no .yaml"),
    (["s.yaml", "--update"], "--golden"),
    (["s.yaml", "--golden", "absent"], "is no folder"),
    (["s.yaml", "--seeds", "0"], "--seeds"),
    (["s.yaml", "--wall-limit", "5"], "--wall-limit"),
    (["s.yaml", "--junit", "s.yaml"], "is an input"),
    (["--junit", "s.yaml", "hello"], "is an input"),
    (["s.yaml", "--junit", "pipe"], "no ordinary file"),
    (["s.yaml", "--junit", "s.yaml/junit.xml"], "cannot make the folder"),
    (["s.yaml", "--out", "s.yaml/out"], "cannot make the folder"),
])
def test_bad_words_and_unwritable_output_exit_2_before_any_run(qedsim, words, complaint):
    (qedsim.folder / "empty").mkdir()
    os.mkfifo(qedsim.folder / "pipe")
    scenario = qedsim.write(SMALL)
    process = qedsim("regress", *words)
    assert process.returncode == 2 and complaint in process.stderr
    assert json.loads(scenario.read_text()) == SMALL
    assert not list(qedsim.folder.rglob("results.json"))


def test_diff_finds_nothing_between_a_run_and_its_traced_repeat(qedsim):
    process = qedsim("diff", qedsim.run(SMALL, "--pcap").folder,
                     qedsim.run(SMALL, "--pcap", "--vcd", "--report").folder)
    assert (process.returncode, process.stdout) == (0, "The results and the frames are the same\n")


def test_diff_shows_the_setting_the_results_and_the_frame_at_which_runs_part(qedsim):
    fault = "faults=[{link: b, action: drop, direction: rx, nth: 3}]"
    process = qedsim("diff", qedsim.run(SMALL, "--pcap").folder,
                     qedsim.run(SMALL, "--pcap", "--set", fault).folder, "--all")
    assert process.returncode == 1
    assert re.search(r"faults.drop.nth\S* +none -> 3\n", process.stdout)
    assert re.search(r"totals.drops +0 -> 1  \(\+1\)", process.stdout)
    assert "the runs part at frame 3 of b.nic0.pcap" in process.stdout
    assert re.search(r"< .* rdma_write_middle .*\n +> .* rdma_write_last ", process.stdout)


def test_diff_without_captures_says_how_to_get_them_and_refuses_other_folders(qedsim):
    one = qedsim.run(SMALL).folder
    process = qedsim("diff", one, qedsim.run(SMALL, "--set", "nic.doorbell.latency=7").folder)
    assert process.returncode == 1 and "--pcap" in process.stdout
    assert re.search(r"nic.doorbell.latency +6 -> 7", process.stdout)
    assert qedsim("diff", one, ".").returncode == 2
