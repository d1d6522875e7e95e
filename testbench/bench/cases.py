"""The runs that the benchmark times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

Scenario = dict[str, Any]


@dataclass(frozen=True)
class Case:
    scenario: str | Scenario  # A built-in name, or the scenario itself.
    options: tuple[str, ...] = ()


def between_two(workload: Scenario, **top: Any) -> Scenario:
    return {"hosts": [{"name": "a"}, {"name": "b"}],
            "workloads": [{"name": "load", "from": "a", "to": "b", **workload}], **top}


def writes(**keys: Any) -> Scenario:
    return {"kind": "verbs", "op": "write", "mtu": 1024, **keys}


def many_qps(qps: int, count: int) -> Case:
    return Case(between_two(writes(size="4KiB", depth=1, qps=qps, count=count)))


def fat_tree(ports: int, count: int, *options: str) -> Case:
    """A permutation on the largest fat-tree that switches with so many ports can make."""
    half = ports // 2
    return Case({
        "hosts": [{"name": "h", "count": ports * half * half}],
        "fabric": {"topology": "fat-tree", "pods": ports, "tors_per_pod": half,
                   "aggs_per_pod": half, "cores": half * half},
        "workloads": [writes(name="load", pairing="permutation", size="128KB", depth=16,
                             count=count, **{"from": "h", "to": "h"})]}, options)


def bulk(kind: str, megabytes: int, **keys: Any) -> Case:
    return Case(between_two({"kind": kind, "bytes": f"{megabytes}MB", **keys}))


def iwarp(megabytes: int) -> Case:
    return Case(between_two(writes(size="1MB", count=megabytes), nic={"protocol": "iwarp"}))


PROTOCOLS: dict[str, Callable[[int], Case]] = {
    "iwarp": iwarp,
    "smc": partial(bulk, "smc", buffer="1MiB"),
    "nfs read": partial(bulk, "nfs", op="read", size="1MiB"),
    "nfs write": partial(bulk, "nfs", op="write", size="1MiB")}
TENTH = ("--set", "workloads.load.count=100", "--set", "expect=")
TRACES = ("--series", "1us", "--timeline", "--pcap", "--vcd-scope", "*.cnq")
TWO_RANKS = ("--ranks", "2")

CASES = {
    "pair": Case("pair"),
    "incast": Case("incast", ("--set", "workloads.load.count=32", "--set", "expect=")),
    **{name: case(500) for name, case in PROTOCOLS.items()},
    **{f"{name}, tenth": case(50) for name, case in PROTOCOLS.items()},
    "tenth": Case("pair", TENTH),
    "tenth, pcap": Case("pair", (*TENTH, "--pcap")),
    "tenth, vcd": Case("pair", (*TENTH, "--vcd-window", "1ms..1001us")),
    "tenth, twins": Case("pair", (*TENTH, "--rtl", "all")),
    "tenth, traced": Case("pair", (*TENTH, *TRACES)),
    "traced": Case("pair", TRACES),
    "16 QPs": many_qps(16, 8192),
    "16,384 QPs": many_qps(16384, 9),
    "16,384 QPs, short": many_qps(16384, 1),
    "fat-tree": fat_tree(16, 4),
    "fat-tree, 2 ranks": fat_tree(16, 4, *TWO_RANKS),
    "128 hosts": fat_tree(8, 160),
    "128 hosts, 2 ranks": fat_tree(8, 160, *TWO_RANKS),
    "hello": Case("hello"),
    "idle": Case(between_two(writes(size=64, qps=16, connect="cm", start="60s"), stop="61s")),
}
