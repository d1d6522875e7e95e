"""Every built-in scenario, by `regress`. docs/regressions.md says how to update the traces."""

from conftest import ROOT

GOLDEN = ROOT / "traces/golden"
SCENARIOS = sorted((ROOT / "sim/scenario/built_in").glob("*.yaml"))
# What these put on the wire depends on the versions of the programs that are installed.
WITH_PROGRAMS = [path.stem for path in SCENARIOS if "kind: program" in path.read_text()]
# Those that need a kernel are run by the tests in linux/.
WITH_LINUX = [path.stem for path in SCENARIOS if "kind: linux" in path.read_text()]
TRACED = [path.stem for path in SCENARIOS if path.stem not in WITH_PROGRAMS + WITH_LINUX]


def regress(qedsim, names, *options):
    process = qedsim("regress", *names, *options)
    assert process.returncode == 0, process.stdout + process.stderr
    assert f"\n{len(names)} passed;" in process.stdout


def test_each_meets_its_expectations_and_matches_its_golden_trace(qedsim):
    assert sorted(path.stem for path in GOLDEN.iterdir()) == sorted(TRACED)
    regress(qedsim, TRACED, "--golden", GOLDEN)


def test_those_with_stock_programs_meet_their_expectations(qedsim):
    regress(qedsim, WITH_PROGRAMS)


def test_each_is_listed_and_shown_as_it_is_run(qedsim):
    listed = [line.split()[0] for line in qedsim("list").stdout.splitlines()]
    assert sorted(listed) == sorted(path.stem for path in SCENARIOS)
    for path in SCENARIOS:
        assert qedsim("show", path.stem).stdout == path.read_text()
