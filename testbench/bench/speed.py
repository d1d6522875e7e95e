"""Times qedsim's cases and the ns-3 baseline in turn, and prints each figure's median."""

import argparse
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cases import PROTOCOLS
from rounds import Round


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    def verdict(self, median: float) -> str:
        if self.at_least is not None:
            return f"at least {self.at_least}: {'met' if median >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            return f"at most {self.at_most}: {'met' if median <= self.at_most else 'MISSED'}"
        return ""


def against_baseline(case: str, speed: float, mebibytes: int, run: Round) -> Iterator[Figure]:
    cost = run[case]
    yield Figure("ns-3: data packets per CPU second", run.baseline)
    yield Figure(f"{case}: data packets per CPU second, over ns-3's",
                 cost.packets / cost.cpu_s / run.baseline, at_least=speed)
    yield Figure(f"{case}: peak memory, MiB", cost.mebibytes, at_most=mebibytes)
    yield Figure(f"{case}: ACKs per data packet", cost.acks / cost.packets)
    if case != "pair":
        yield Figure(f"{case}: CPU per hop, over pair's", run.ratio(case, "pair", per="hops"))


def qps(run: Round) -> Iterator[Figure]:
    few, many, short = run["16 QPs"], run["16,384 QPs"], run["16,384 QPs, short"]
    yield Figure("16,384 QPs: CPU per packet, over 16's",
                 run.ratio("16,384 QPs", "16 QPs", per="packets"), at_most=2)
    # What a longer run costs more is free of making the QPs and of taking them down.
    steady = (many.cpu_s - short.cpu_s) / (many.packets - short.packets)
    yield Figure("16,384 QPs: the same without set-up", steady / (few.cpu_s / few.packets),
                 at_most=2)


def ranks(run: Round) -> Iterator[Figure]:
    one, two = run["128 hosts"].record, run["128 hosts, 2 ranks"].record
    if two["ranks"] != 2:
        raise SystemExit("the fat-tree was not split into two ranks")
    yield Figure("128 hosts, 1 rank: seconds", one["wall_s"], at_least=10)
    yield Figure("128 hosts, 2 ranks: speed, over 1 rank's", one["wall_s"] / two["wall_s"],
                 at_least=1.6)
    yield Figure("128 hosts, 2 ranks: exchanges", two["exchanges"])
    yield Figure("fat-tree, 2 ranks: a rank's memory, over 1 rank's",
                 run.ratio("fat-tree, 2 ranks", "fat-tree", "mebibytes"), at_most=0.6)


def protocols(run: Round) -> Iterator[Figure]:
    for name in PROTOCOLS:
        yield Figure(f"{name}: CPU per byte, over pair's",
                     run.ratio(name, "pair", per="payload_bytes"))
    for name, tenth in ("pair", "tenth"), *((name, f"{name}, tenth") for name in PROTOCOLS):
        yield Figure(f"{name}, ten times the bytes: CPU", run.ratio(name, tenth))
        yield Figure(f"{name}, ten times the bytes: memory", run.ratio(name, tenth, "mebibytes"))


def traces(run: Round) -> Iterator[Figure]:
    yield Figure("traced, ten times the bytes: memory",
                 run.ratio("traced", "tenth, traced", "mebibytes"))
    yield Figure("--pcap: CPU, over none", run.ratio("tenth, pcap", "tenth"))
    yield Figure("--vcd outside its window: CPU, over none", run.ratio("tenth, vcd", "tenth"))
    yield Figure("--rtl all: CPU, over none", run.ratio("tenth, twins", "tenth"))


def idle(run: Round) -> Iterator[Figure]:
    yield Figure("hello: seconds", run["hello"].elapsed_s)
    yield Figure("a minute of idle connections: seconds", run["idle"].elapsed_s)


GROUPS: dict[str, Callable[[Round], Iterator[Figure]]] = {
    "pair": partial(against_baseline, "pair", 10, 64),
    "incast": partial(against_baseline, "incast", 7, 128),
    "fat-tree": partial(against_baseline, "fat-tree", 1.2, 700),
    "qps": qps,
    "ranks": ranks,
    "protocols": protocols,
    "traces": traces,
    "idle": idle,
}


def formatted(value: float) -> str:
    return f"{value:10,.{3 if value < 1 else 2 if value < 100 else 0}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("programs", type=Path, help="the folder with qedsim and ns3_pair")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, metavar="GROUP",
                        help=f"measure only these of: {', '.join(GROUPS)}")
    arguments = parser.parse_args()

    # A shared machine's speed drifts, so each ratio is taken within one round.
    rounds = []
    for _ in range(max(1, arguments.rounds)):
        run = Round(arguments.programs.resolve())
        rounds.append({figure.label: figure
                       for group in arguments.only for figure in GROUPS[group](run)})
    print(f"{f'Over {len(rounds)} rounds':52} {'median':>10} {'least':>10} {'most':>10}  target")
    for label, figure in rounds[0].items():
        values = [figures[label].value for figures in rounds]
        median = statistics.median(values)
        columns = " ".join(map(formatted, (median, min(values), max(values))))
        print(f"{label:52} {columns}  {figure.verdict(median)}".rstrip())


if __name__ == "__main__":
    main()
