#!/usr/bin/env python3
"""Prints qedsim's figures beside the references of docs/validation.md; exits 1 if any is off."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

HERE = Path(__file__).resolve().parent
QEDSIM = os.environ.get("QEDSIM", str(HERE.parents[1] / "build/release/bin/qedsim"))
INTERVAL_NS = 100_000
MS = 1_000_000
# A packet of 1024 bytes takes 1106 on a real wire, and 85 ns at 100 Gb/s in ns-3.
FRAMING = 1106 * 8 / 100 / 85
SLOW_TIMERS = "nic.dcqcn={alpha_period: 50us, decrease_period: 50us, increase_period: 55us}"

Range = tuple[float, float]


@dataclass(frozen=True)
class Figure:
    name: str
    ours: float
    reference: str
    allowed: Range

    @property
    def holds(self) -> bool:
        return self.allowed[0] <= self.ours <= self.allowed[1]


class Run:
    def __init__(self, scenario: str, settings: Sequence[str], seed: int) -> None:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            subprocess.run([QEDSIM, "run", str(HERE / scenario), "--quiet", "--out", name,
                            "--seed", str(seed), "--series", f"{INTERVAL_NS}ns",
                            *(f"--set={setting}" for setting in settings)], check=True)
            self.totals = json.loads((folder / "results.json").read_text())["totals"]
            self.flows = [(int(row["start_ns"]), int(row["finish_ns"]))
                          for path in sorted(folder.glob("*.flows.csv")) for row in rows(path)]
            self.series: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
            for row in rows(folder / "series.csv"):
                self.series[row["scope"], row["metric"]][int(row["time_ns"])] = float(row["value"])

    def mean(self, scope: str, metric: str, start: int, end: int) -> float:
        """Over the whole intervals between the two times."""
        first = -(-start // INTERVAL_NS) * INTERVAL_NS + INTERVAL_NS
        return fmean(self.series[scope, metric].get(time, 0)
                     for time in range(first, end + 1, INTERVAL_NS))

    def rates(self, senders: int, start: int, end: int) -> list[float]:
        return [self.mean(f"src{n}.nic0", "sent_gbps", start, end) for n in range(senders)]


def rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(newline="") as file:
        yield from csv.DictReader(file)


def near(name: str, ours: float, reference: Range, lower: float, upper: float) -> Figure:
    """The bounds are factors of the middle of the reference's range."""
    middle = fmean(reference)
    text = "-".join(dict.fromkeys(f"{end:.4g}" for end in reference))
    return Figure(name, ours, text, (middle * lower, middle * upper))


def fluid(flows: int, queue_kb: float, seed: int) -> list[Figure]:
    run = Run("fluid.yaml", [f"hosts.src.count={flows}"], seed)
    window = 200 * MS, 400 * MS
    rates = run.rates(flows, *window)
    fair = 40 * 1024 / 1106 / flows
    return [near("lowest goodput, Gb/s", min(rates), (fair, fair), 0.9, 1.1),
            near("highest goodput, Gb/s", max(rates), (fair, fair), 0.9, 1.1),
            Figure("link busy, %", run.mean("sw0.port0", "link_gbps", *window) / 0.4, "100",
                   (95, 100.001)),
            near("mean queue, KB", run.mean("sw0.port0", "queue_bytes", *window) / 1000,
                 (queue_kb, queue_kb), 1 / 1.5, 1.5)]


def ns3(scenario: str, settings: Sequence[str], mean_ms: Range, last_ms: Range, jain: str,
        queue_kb: Range, seed: int) -> list[Figure]:
    run = Run(scenario, settings, seed)
    times = [(finish - start) / MS / FRAMING for start, finish in run.flows]
    all_active = max(start for start, _ in run.flows), min(finish for _, finish in run.flows)
    rates = run.rates(len(run.flows), *all_active)
    return [near("mean completion, ms", fmean(times), mean_ms, 0.9, 1.1),
            near("last completion, ms", max(times), last_ms, 0.9, 1.1),
            Figure("Jain's index", fmean(rates) ** 2 / fmean(rate ** 2 for rate in rates), jain,
                   (0.97, 1.0001)),
            near("mean queue, KB", run.mean("sw0.port0", "queue_bytes", *all_active) / 1000,
                 queue_kb, 1 / 1.5, 1.5),
            Figure("drops", run.totals["drops"], "0", (0, 0))]


def defaults(variant: str, gbps: int, senders: int, seed: int) -> list[Figure]:
    """The senders together have 16 ms of traffic, and start at 1 ms."""
    size = gbps * 16 * MS // 8 // 1106 // senders // 16 * 1024
    run = Run("defaults.yaml", [f"nic.dcqcn.variant={variant}", f"hosts.src.count={senders}",
                                f"nic.model={'400g' if gbps == 400 else 'qed'}",
                                f"fabric.link.rate={gbps}G", f"workloads.load.size={size}"], seed)
    busy = senders * 16 * size // 1024 * 1106 * 8 / gbps
    end = max(finish for _, finish in run.flows)
    late_pauses = sum(count for (scope, metric), counts in run.series.items()
                      if scope.startswith("sw0.") and metric == "pauses"
                      for time, count in counts.items() if time > 2 * MS)
    return [Figure("link busy, %", 100 * busy / (end - MS), "100", (85, 100)),
            Figure("switch pauses after 1 ms", late_pauses, "0", (0, 0))]


# For each scenario: the milliseconds, from the first flow's start, in which the queue is measured.
QUEUE_WINDOWS = {"incast-16mb": (2, 12), "late-joiner-100mb": (4, 9)}


def controller(algorithm: str, scenario: str, mean_ms: float, last_ms: float, queue_kb: float,
               seed: int, settings: Sequence[str] = (), factor: float = 1.5) -> list[Figure]:
    run = Run(scenario + ".yaml", [f"nic.congestion.algorithm={algorithm}", *settings], seed)
    times = [(finish - start) / MS / FRAMING for start, finish in run.flows]
    start, end = (min(run.flows)[0] + ms * MS for ms in QUEUE_WINDOWS[scenario])
    queue = run.mean("sw0.port0", "queue_bytes", start, end) / 1000
    return [near("mean completion, ms", fmean(times), (mean_ms, mean_ms), 0.9, 1.1),
            near("last completion, ms", max(times), (last_ms, last_ms), 0.9, 1.1),
            Figure("mean queue, KB", queue, f"{queue_kb:g}", (0, 10) if algorithm == "hpcc"
                   else (queue_kb / factor, queue_kb * factor)),
            Figure("drops", run.totals["drops"], "0", (0, 0))]


CASES: dict[str, Callable[[int], list[Figure]]] = {
    "fluid-2": partial(fluid, 2, 20),
    "fluid-4": partial(fluid, 4, 42),
    "fluid-8": partial(fluid, 8, 94),
    "incast-vendor": partial(ns3, "incast.yaml", [],
                             (43.3, 43.7), (47.0, 47.0), "0.997-0.999", (421, 444)),
    "incast-slow": partial(ns3, "incast.yaml", [SLOW_TIMERS],
                           (40.6, 40.8), (43.1, 43.7), "0.991-0.993", (1052, 1119)),
    "late-joiner-vendor": partial(ns3, "late-joiner.yaml", [],
                                  (23.6, 24.05), (29.9, 30.4), "0.999", (172, 188)),
    "late-joiner-slow": partial(ns3, "late-joiner.yaml", [SLOW_TIMERS],
                                (21.85, 22.35), (27.3, 27.6), "0.997", (249, 261)),
    **{f"{variant}-{gbps}g-{senders}": partial(defaults, variant, gbps, senders)
       for variant in ("ecore", "connectx") for gbps in (25, 100, 400) for senders in (3, 12, 64)},
    "incast-timely": partial(controller, "timely", "incast-16mb", 24.0, 24.2, 485),
    "incast-hpcc": partial(controller, "hpcc", "incast-16mb", 21.5, 23.6, 1.6),
    "incast-dctcp": partial(controller, "dctcp", "incast-16mb", 20.5, 21.3, 297),
    "late-joiner-timely": partial(controller, "timely", "late-joiner-100mb", 11.75, 13.9, 225),
    "late-joiner-hpcc": partial(controller, "hpcc", "late-joiner-100mb", 10.85, 13.7, 0.3),
    "late-joiner-dctcp": partial(controller, "dctcp", "late-joiner-100mb", 10.4, 12.5, 56),
    # Shorter cables make up for the time inside the NICs, so that the base RTT is ns-3's.
    "same-rtt-dctcp": partial(controller, "dctcp", "late-joiner-100mb", 10.4, 12.5, 56,
                              settings=["fabric.link.delay=720ns"], factor=1.1),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="of: " + ", ".join(CASES))
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error("unknown case " + ", ".join(sorted(unknown)))

    all_hold = True
    for case in arguments.cases or CASES:
        for figure in CASES[case](arguments.seed):
            all_hold &= figure.holds
            print(f"{case:20}{figure.name:26}{figure.ours:9.4g}  {figure.reference:14}"
                  + ("ok" if figure.holds else "OFF"), flush=True)
    return 0 if all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
