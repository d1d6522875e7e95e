"""Bad input exits 2 with its place and cause, before anything is written."""

import pytest

GOOD = """\
hosts:
  - {name: a}
  - {name: b}
workloads:
  - name: load
    kind: verbs
    from: a
    to: b
    size: 4KiB
"""

BAD = [
    (GOOD.replace("size", "sise"), "s.yaml:9:5: unknown key 'sise'; the nearest is 'size'"),
    (GOOD.replace("kind", "knid"), "s.yaml:6:5: unknown key 'knid'; the nearest is 'kind'"),
    (GOOD + "nic: {pcie: {lane: 4}}", "s.yaml:10:14: unknown key 'lane' in 'pcie'; the nearest is"),
    (GOOD.replace("4KiB", "4 KB/s"), "s.yaml:9:11: size: '4 KB/s' has the unknown unit 'KB/s'"),
    (GOOD.replace("4KiB", "64k"), "s.yaml:9:11: size: '64k' is ambiguous: write 64KB"),
    (GOOD.replace("4KiB", "3GiB"), "s.yaml:9:11: size: '3GiB' is not allowed"),
    (GOOD.replace("4KiB", ""), "s.yaml:9:5: 'size' must be a value, and is empty"),
    (GOOD.replace("to: b", "to: bb"), "s.yaml:8:9: to: unknown host 'bb'; the nearest is 'b'"),
    (GOOD + "    op: fetch_add", "s.yaml:9:11: size: fetch_add works on 8 bytes"),
    (GOOD.replace("    to: b\n", ""), "s.yaml:5:5: to: is required"),
    (GOOD + "    source_file: gone", "s.yaml:10:18: source_file: cannot read 'gone': No such file"),
    (GOOD + "    source_file: .", "s.yaml:10:18: source_file: cannot read '.': Is a directory"),
    (GOOD + "    source_file: s.yaml\n    count: 2", "s.yaml:11:12: count: cannot stand beside"),
    (GOOD + "    sink_file: x/../../y", "s.yaml:10:16: sink_file: 'x/../../y' is not a file"),
    (GOOD + "    sink_file: results.json", "s.yaml:10:16: sink_file: 'results.json' is a name"),
    (GOOD + "    sink_file: x\n    qps: 2", "s.yaml:10:16: sink_file: several flows"),
    (GOOD + "    size: 1", "s.yaml:10:5: the key 'size' is repeated"),
    (GOOD + "    op: wirte", "s.yaml:10:9: op: 'wirte' is not one of: send,"),
    (GOOD + "    inline: true", "s.yaml:10:13: inline: the limit is 256 bytes"),
    (GOOD + "    ack_timeout: 1.5ms", "s.yaml:10:18: ack_timeout: must be whole milliseconds"),
    (GOOD + "    after: load", "s.yaml:10:12: after: the workloads wait for each other"),
    (GOOD + "    background: true", "s.yaml:10:17: background: at least one workload"),
    (GOOD + "    mtu: 4096\nfabric: {link: {mtu: 1500}}", "s.yaml:11:22: mtu: the workloads' path"),
    (GOOD + "\tdepth: 4", "s.yaml:10:1: a tab in the indentation"),
    (GOOD + "version: 3", "s.yaml:10:10: version: '3' is not allowed"),
    (GOOD + "expect: [totals.dorps == 0]", "s.yaml:10:10: there is no 'dorps' in 'totals'; the"),
    (GOOD + "expect: [totals.drops = 0]", "s.yaml:10:10: 'totals.drops = 0' is not PATH OP VALUE"),
    (GOOD + "expect: [sim_time_ns < 1MB]", "s.yaml:10:10: sim_time_ns: '1MB' has the unknown unit"),
    (GOOD + "---\n" + GOOD, "s.yaml:11:1: a second document"),
    (GOOD.replace("name: b", "name: a"), "s.yaml:3:12: name: 'a' is used twice"),
    (GOOD.replace("name: b", "name: ../b"), "s.yaml:3:12: name: '../b' must be a letter"),
    (GOOD.replace("name: b", "name: b, ip: 10.0.0.1"), "s.yaml:3:19: ip: '10.0.0.1' is used twice"),
    (GOOD.replace("name: b", "name: b, count: 65536"), "s.yaml:3:22: count: more than the limit"),
    (GOOD.replace("}", ", count: 2}"), "s.yaml:5:5: pairing: is required"),
    (GOOD.replace("name: b}", "name: b"), "bad YAML"),
    ("", "s.yaml:1:1: 'hosts' is required"),
    (GOOD + "description: @me", "s.yaml:10:14: a value that begins with '@' needs quotes"),
    (GOOD + "description: *me", "s.yaml:10:14: no anchor '&me' comes before this alias"),
    (GOOD + "x-a: &a [*a]", "s.yaml:10:10: an alias refers to itself"),
    (GOOD + "expect:\n  -\tx", "s.yaml:11:4: a tab, where YAML takes only spaces"),
    (GOOD.replace("4KiB", "1,5MB"), "s.yaml:9:11: size: '1,5MB' has a comma"),
    (GOOD + "fabric: {link: {delay: 1,5us}}", "a comma"),
]


def refused(qedsim, *words):
    process = qedsim(*words)
    assert process.returncode == 2, process.stderr
    assert not (qedsim.folder / "out").exists()
    return process.stderr


@pytest.mark.parametrize("text, message", BAD, ids=[message for _, message in BAD])
def test_bad_scenario(qedsim, text, message):
    qedsim.write(text)
    assert message in refused(qedsim, "run", "s.yaml")
    assert message in refused(qedsim, "check", "s.yaml")


@pytest.mark.parametrize("words, message", [
    ("run gone.yaml", "cannot read 'gone.yaml': No such file"),
    ("run helo", "the nearest is 'hello'"),
    ("show piar", "the nearest is 'pair'"),
    ("decode s.yaml", "s.yaml: not a pcap or pcapng file"),
    ("run s.yaml --set workloads.laod.size=1", "is named 'laod'; the nearest is 'load'"),
    ("run s.yaml --set nic.cnq.coalescing=5", "--set nic.cnq.coalescing=5: coalescing: '5' needs"),
    ("run s.yaml --set nic.cqn=", "unknown key 'cqn'"),
    ("run s.yaml --set seed", "expected KEY=VALUE"),
    ("run s.yaml --seed x", "--seed: 'x' is not a number"),
    ("run s.yaml --log a.nic0.qq#3=debug", "unknown scope 'a.nic0.qq'; the nearest is"),
    ("run s.yaml --log a=loud", "'loud' is not one of: trace,"),
    ("run s.yaml --vcd-scope c.*", "--vcd-scope c.*: matches nothing"),
    ("run s.yaml --vcd-window 2us..1us", "ends before it begins"),
    ("run s.yaml --out s.yaml/x", "cannot make the folder"),
    ("run s.yaml --pcpa", "--pcpa"),
])
def test_bad_command(qedsim, words, message):
    qedsim.write(GOOD)
    assert message in refused(qedsim, *words.split())


def test_an_input_is_never_overwritten(qedsim):
    source = qedsim.random_file(100)
    before = source.read_bytes()
    qedsim.write(GOOD + "    source_file: source.bin\n    sink_file: source.bin")
    assert "is an input" in refused(qedsim, "run", "s.yaml", "--out", ".")
    assert source.read_bytes() == before


def test_a_scenario_of_the_users_own_is_never_overwritten(qedsim):
    path = qedsim.write(GOOD, "scenario.yaml")
    assert "is an input" in refused(qedsim, "run", path, "--out", ".")
    assert path.read_text() == GOOD
