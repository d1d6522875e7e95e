"""Every key takes effect or is refused."""

import functools
import json
import operator
import re

import pytest
import yaml
from conftest import ROOT, pair
from key_trials import ELSEWHERE, SCENES, SIZES, TRIALS, scene

PROTOCOLS = ("roce-v2", "iwarp")


def keys_in(schema, definitions, prefix):
    """The leaves of a schema's properties, by the names that the reference gives them."""
    for name, inner in schema["properties"].items():
        inner = definitions["nic"] if prefix + name == "nic" else inner
        if "properties" in inner:
            yield from keys_in(inner, definitions, f"{prefix}{name}.")
        else:
            yield prefix + name


def test_every_declared_key_has_a_trial(qedsim):
    schema = json.loads(qedsim("params", "--schema").stdout)
    definitions, top = schema["$defs"], schema["properties"]
    declared = set(keys_in(definitions["host"], definitions, "hosts.NAME."))
    for case in top.pop("workloads")["items"]["allOf"]:
        kind = case["if"]["properties"]["kind"]["anyOf"][0]["enum"][0]
        declared |= set(keys_in(case["then"], definitions, kind + "."))
    for case in top.pop("faults")["items"]["allOf"]:
        declared |= set(keys_in(case["then"], definitions, "faults.NAME."))
    declared |= set(keys_in(schema, definitions, ""))
    assert declared - {key for key in declared if ELSEWHERE.fullmatch(key)} == set(TRIALS)


def outcome(qedsim, scenario, protocol, *options):
    """All that a run shows of itself, or None if it is refused."""
    out = qedsim.folder / "out"
    process = qedsim("run", qedsim.write(scenario), "--out", out, "--pcap", "--quiet",
                     "--set", f"nic.protocol={protocol}", *options)
    assert process.returncode in (0, 1, 2), process.stderr
    if process.returncode == 2:
        return None
    return [file.read_bytes() for file in sorted([out / "results.json", *out.glob("*.pcap")])]


def path_of(key):
    first, _, rest = key.partition(".")
    if first in ("verbs", "flows", "collective", "nfs", "smc", "program"):
        return "workloads.w." + rest
    return key.replace("hosts.NAME", "hosts.h").replace("faults.NAME", "faults.f")


@pytest.mark.parametrize("name", SCENES)
def test_each_key_changes_the_run_or_is_refused(qedsim, name):
    qedsim.write(SIZES, "sizes.txt")
    trials = {key: value for key, (value, where) in TRIALS.items() if where == name}
    effective, ignored = set(), set()
    for protocol in PROTOCOLS:
        plain = outcome(qedsim, SCENES[name], protocol)
        for key, value in trials.items() if plain else ():
            changed = outcome(qedsim, SCENES[name], protocol,
                              "--set", f"{path_of(key)}={json.dumps(value)}")
            if changed == plain:
                ignored.add(f"{key} on {protocol}")
            elif changed:
                effective.add(key)
    assert (ignored, effective) == (set(), set(trials))
    assert trials


IWARP = {"protocol": "iwarp"}
UD = {"transport": "ud", "op": "send"}
SMALL = {"size": 64}
LINKS = [{"ends": [host, "s"], "rate": "10Gbps"} for host in ("h0", "h1")]

# The scenario, the key, a value that has no effect there, the default, and words of the reason.
IGNORED = [
    (scene(SMALL), "nic.dcqcn.variant", "connectx", "ecore", "write `enabled: false`"),
    (scene(SMALL), "nic.dcqcn.min_rate", "1Gbps", "100Mbps", "without `enabled: true`"),
    (scene(SMALL), "fabric.switch.ecn.pmax", 0.5, 0.2, "no frame can be marked"),
    (scene(SMALL), "nic.mpa.timeout", "1s", "10s", "on RoCE"),
    (scene(SMALL), "nic.cnq.coalescing", "1us", "48us", "every workload polls"),
    (scene(SMALL), "hosts.h.cm.retries", 1, 15, "connects through the CM"),
    (scene(SMALL), "hosts.h.smc.prefix_length", 8, 24, "without an smc workload"),
    (scene(SMALL), "hosts.h.members.h1.tcp.retries", 1, 15, "the host's own TCP"),
    (scene(SMALL), "fabric.switch.drop_threshold", 2, 1, "with PFC"),
    (scene(SMALL, fabric={"switch": {"pfc": False}}), "fabric.switch.lossless_priorities", 2, 1,
     "with `pfc: false`"),
    (scene(SMALL, fabric={"topology": "direct"}), "fabric.switch.latency", "1us", "0s",
     "without a switch"),
    (scene(SMALL, fabric={"file": "star.txt"}), "fabric.link.rate", "1Gbps", "100Gbps",
     "beside fabric.file"),
    (scene(SMALL, fabric={"file": "star.txt"}), "fabric.link.delay", "5us", "1us",
     "beside fabric.file"),
    (scene(SMALL, fabric={"links": LINKS}), "fabric.link.rate", "1Gbps", "100Gbps",
     "no link that takes its value"),
    (scene(SMALL, nic={"protocol": "roce-v1"}), "nic.ip_version", 6, 4, "on RoCEv1"),
    (scene(SMALL, nic=IWARP), "workloads.w.ack_timeout", "1ms", "64ms", "on iWARP"),
    (scene(SMALL, nic=IWARP), "workloads.w.mtu", 256, 1024, "fabric.link.mtu decides"),
    (scene({}, nic=IWARP), "workloads.w.dpm", True, False, "above 8 KiB"),
    (scene(SMALL | {"to": "h0"}), "workloads.w.dpm", True, False, "looped back"),
    (scene(UD | SMALL), "workloads.w.inline", True, False, "on UD"),
    (scene(UD), "nic.rate_limiter.max_rate", "1Gbps", "100Gbps", "UD does not pass"),
    (scene(UD), "nic.dcqcn.enabled", True, False, "UD has no congestion control"),
    (scene({"kind": "nfs", "bytes": 1}), "hosts.h.two_level_pbl", True, False, "fast registration"),
    (scene({"kind": "nfs", "bytes": 1}), "workloads.w.export", "/x", "/export", "live peer"),
    (scene(SMALL, host={"nic": {"pcie": {"gen": 4}}}), "nic.pcie.gen", 2, 3, "a value of its own"),
    (scene(SMALL, faults=[{"name": "f", "action": "down", "link": "h0", "for": "1us"}]),
     "faults.f.direction", "tx", "both", "cuts both directions"),
]


def with_key(scenario, path, value, **top):
    """A copy with that key in it, where a list's first item stands for the one named."""
    copy = json.loads(json.dumps(scenario | top))
    *parents, last = path.split(".")
    functools.reduce(lambda at, key: at[0] if isinstance(at, list) else at.setdefault(key, {}),
                     parents, copy)[last] = value
    return copy


@pytest.mark.parametrize("scenario, path, value, default, reason", IGNORED,
                         ids=map(operator.itemgetter(1), IGNORED))
def test_key_without_effect(qedsim, scenario, path, value, default, reason):
    qedsim.write("3 1 2\n2\n0 2 100Gbps 1us 0\n1 2 100Gbps 1us 0\n", "star.txt")
    refusal = qedsim.run(with_key(scenario, path, value), status=2).stderr
    assert "s.yaml:1:" in refusal and f"{path} has no effect" in refusal and reason in refusal
    assert qedsim("check", qedsim.write(with_key(scenario, path, default))).returncode == 0

    old = qedsim.run(with_key(scenario, path, value, version=1))
    assert f"{path} is dropped" in old.stderr
    assert old.results == qedsim.run(scenario).results
    stored = old.folder / "scenario.yaml"
    assert yaml.safe_load(stored.read_text())["version"] == 2
    assert qedsim("check", stored).stderr == ""


def test_scenario_that_an_earlier_release_stored_still_runs(qedsim):
    run = qedsim.run(ROOT / "testbench/system/stored/version1.yaml")
    assert run.load["bytes"] == 3 * 5000
    assert set(re.findall(r"(\S+) is dropped", run.stderr)) == {
        "nic.requester.ack_interval", "hosts.a.cm.ece.policy", "hosts.b.nic.cnq.coalescing",
        "fabric.switch.pfc", "workloads.load.ack_timeout"}
    assert qedsim.run(run.folder / "scenario.yaml").outputs() == run.outputs()


def test_dpm_on_an_iwarp_loopback_is_dropped_from_a_file_and_refused_as_an_option(qedsim):
    scenario = scene(SMALL | {"to": "h0"}, nic=IWARP)
    stored = qedsim.run(with_key(scenario, "workloads.w.dpm", True, version=2))
    assert "workloads.w.dpm is dropped" in stored.stderr
    assert stored.results == qedsim.run(scenario).results
    assert "looped back" in qedsim.run(scenario, "--set", "workloads.w.dpm=true", status=2).stderr


def test_an_option_is_refused_even_beside_version_1(qedsim):
    run = qedsim.run(pair(top={"version": 1}), "--set", "nic.iwarp.crc=false", status=2)
    assert "--set nic.iwarp.crc=false: nic.iwarp.crc has no effect on RoCE" in run.stderr


@pytest.mark.parametrize("scenario", [
    pair(top={"nic": {"dcqcn": {"limiters": 1}}}),
    pair(top={"nic": {"dcqcn": {"enabled": False, "variant": "connectx"}},
              "fabric": {"switch": {"ecn": {"pmax": 1}}}}),
    pair(pattern="pingpong", depth=16),
    pair(mtu=4096, top={"nic": IWARP}),
    {"nic": {"requester": {"ack_interval": 1}, "iwarp": {"crc": False}},
     "hosts": [{"name": "r", "count": 2}, {"name": "i", "count": 2, "nic": IWARP}],
     "workloads": [{"kind": "verbs", "from": h + "0", "to": h + "1"} for h in "ri"]},
])
def test_key_that_is_meant_or_used_somewhere_is_taken_and_stored(qedsim, scenario):
    run = qedsim.run(scenario)
    again = qedsim.run(run.folder / "scenario.yaml")
    assert (run.stderr, again.stderr, again.outputs()) == ("", "", run.outputs())


def test_built_in_key_gives_way_to_an_option(qedsim):
    run = qedsim.run("hello", "--set", "workloads.send.completion=poll")
    assert "nic.cnq.coalescing is dropped" in run.stderr


def test_sweep_needs_a_key_to_have_an_effect_at_one_point(qedsim):
    scenario = qedsim.write(pair(ack_timeout="1ms", size=64))
    both = qedsim("sweep", scenario, "--vary", "nic.protocol=roce-v2,iwarp")
    assert (both.returncode, both.stdout.count("passed") > 0) == (0, True), both.stderr
    neither = qedsim("sweep", scenario, "--set", "nic.protocol=iwarp", "--vary", "seed=1,2")
    assert neither.returncode == 2
    assert "workloads.load.ack_timeout has no effect on iWARP" in neither.stderr
