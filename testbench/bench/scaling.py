"""Measures what ten times the workloads or connections costs, and fails above fifteen times."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Scenario = dict[str, Any]

FEW, MANY = 100, 1000
GOAL = 15


def from_a_to_b(kind: str, **keys: Any) -> Scenario:
    return {"kind": kind, "from": "a", "to": "b", **keys}


def on_two_hosts(workloads: list[Scenario], **top: Any) -> Scenario:
    return {"hosts": [{"name": "a"}, {"name": "b"}], "workloads": workloads, **top}


def chain(count: int) -> Scenario:
    return on_two_hosts([
        from_a_to_b("verbs", name=f"w{i}", size=64, **({"after": f"w{i - 1}"} if i else {}))
        for i in range(count)])


def mounts(count: int) -> Scenario:
    """The hosts stay the same, since each one's ARP request reaches all the others."""
    return {"hosts": [{"name": "a", "count": 10}, {"name": "b"}],
            "workloads": [from_a_to_b("nfs", bytes="4KiB")] * (count // 10)}


def copies(workload: Scenario, **top: Any) -> Callable[[int], Scenario]:
    return lambda count: on_two_hosts([workload] * count, **top)


def qps(workload: Scenario, **top: Any) -> Callable[[int], Scenario]:
    return lambda count: on_two_hosts([{**workload, "qps": count}], **top)


WRITE = from_a_to_b("verbs", size=64)
FLOW_LIST = "a b 0 100 2000 0\n"
CASES: dict[str, Callable[[int], Scenario]] = {
    "verbs workloads": copies(WRITE),
    "verbs workloads, each after the last": chain,
    "verbs workloads on iWARP": copies(WRITE, nic={"protocol": "iwarp"}),
    "flows workloads": copies({"kind": "flows", "file": "flows.txt"}),
    "smc workloads": copies(from_a_to_b("smc", bytes="1KB")),
    "nfs workloads": copies(from_a_to_b("nfs", bytes="4KiB")),
    "program workloads": copies({"kind": "program", "host": "a", "command": ["true"]}),
    "pingpong flows": qps({**WRITE, "pattern": "pingpong"}),
    "CM connections": qps({**WRITE, "connect": "cm"}),
    "iWARP connections": qps(WRITE, nic={"protocol": "iwarp"}),
    "NFS mounts from ten hosts": mounts,
    "concurrent SMC-R connections": lambda count: on_two_hosts(
        [from_a_to_b("smc", bytes="1KB", connections=count, concurrency=count)]),
}


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_s(qedsim: Path, scenario: Scenario) -> float:
    """Of the whole process, from reading the scenario to taking it down."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.json").write_text(json.dumps(scenario))
        Path(folder, "flows.txt").write_text(FLOW_LIST)
        before = children_cpu_s()
        subprocess.run([qedsim, "run", "case.json", "--quiet"], cwd=folder, check=True)
        return children_cpu_s() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder with qedsim")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    qedsim = arguments.programs.resolve() / "qedsim"

    # Each running program takes descriptors.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    print(f"{'CPU seconds':40} {FEW:8} {MANY:8} {'ratio':>8}")
    missed = []
    for name, case in CASES.items():
        rounds = [(cpu_s(qedsim, case(FEW)), cpu_s(qedsim, case(MANY)))
                  for _ in range(max(1, arguments.rounds))]
        few, many = map(statistics.median, zip(*rounds))
        ratio = statistics.median(large / small for small, large in rounds)
        print(f"{name:40} {few:8.3f} {many:8.3f} {ratio:8.1f}", flush=True)
        if ratio > GOAL:
            missed.append(name)
    if missed:
        sys.exit(f"above the goal of {GOAL}: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
