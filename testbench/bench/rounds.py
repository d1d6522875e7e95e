"""Runs the cases and the ns-3 baseline, and says what each has cost."""

import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cases import CASES, Case

# ns-3 takes ten times as long over the whole gigabyte, at nearly the same rate.
BASELINE_BYTES = 100_000_000


@dataclass(frozen=True)
class Cost:
    record: dict[str, Any]  # The run's run.json.
    elapsed_s: float  # From outside, so with the loading of the program.
    payload_bytes: int
    packets: int
    acks: int
    hops: int  # Frames times the links that each has crossed.

    @property
    def cpu_s(self) -> float:
        return float(self.record["cpu_s"])

    @property
    def mebibytes(self) -> float:
        return float(self.record["peak_rss_bytes"]) / 2**20


def cost_of(qedsim: Path, case: Case) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        source = case.scenario
        if not isinstance(source, str):
            Path(folder, "case.json").write_text(json.dumps(source))
            source = "case.json"
        began = time.monotonic()
        subprocess.run([qedsim, "run", source, "--quiet", "--out", ".", *case.options],
                       cwd=folder, check=True)
        elapsed_s = time.monotonic() - began
        results: dict[str, Any] = json.loads(Path(folder, "results.json").read_text())
        record = json.loads(Path(folder, "run.json").read_text())
    nics = [host["nic0"] for host in results["hosts"].values()]
    ports = [port for switch in results["switches"].values() for name, port in switch.items()
             if name.startswith("port")]
    return Cost(record, elapsed_s,
                sum(workload["bytes"] for workload in results["workloads"].values()),
                results["totals"]["data_packets"],
                sum(nic.get("responder", {}).get("acks", 0) for nic in nics),
                sum(sender["frames"] for sender in [nic["tx_mac"] for nic in nics] + ports))


class Round:
    """Runs the baseline and each case at most once, when a figure first needs it."""

    def __init__(self, programs: Path) -> None:
        self._programs = programs
        self._costs: dict[str, Cost] = {}

    def __getitem__(self, case: str) -> Cost:
        if case not in self._costs:
            self._costs[case] = cost_of(self._programs / "qedsim", CASES[case])
        return self._costs[case]

    @cached_property
    def baseline(self) -> float:
        """Data packets per CPU second."""
        output = subprocess.run([self._programs / "ns3_pair", f"--bytes={BASELINE_BYTES}"],
                                check=True, capture_output=True, text=True).stdout
        return float(re.findall(r"packets_per_cpu_s=(\d+)", output)[0])

    def ratio(self, one: str, other: str, of: str = "cpu_s", per: str = "") -> float:
        """Of two cases' costs. `of` and `per` name attributes of `Cost`."""
        top, bottom = (float(getattr(self[case], of)) / float(getattr(self[case], per, 1))
                       for case in (one, other))
        return top / bottom
