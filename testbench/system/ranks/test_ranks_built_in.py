"""The built-in scenarios give the same outputs on any number of ranks."""

import pytest
from conftest import SLOW
from rank_helpers import COUNTS, SANITIZED, assert_ranks_agree
from test_built_in import TRACED

# These are small enough for captures, and for every number of ranks.
SMALL = ["cm-ece", "hello", "one-write", "pfc-deadlock", "smc-fallback"]
# Ranks meet in every busy microsecond, which is slow if they outnumber the cores. So only the slow
# tests run these in full. The others shrink them, or stop them while data is flowing.
SHORTER = {"cm-storm": "workloads.storm.qps=10", "smc-churn": "workloads.churn.connections=100",
           "pair": "workloads.load.count=5", "web-search": "workloads.web.duration=300us",
           "incast": "stop=1ms", "late-joiner": "stop=1500us", "pfc-victim": "stop=3200us",
           "pfc-victim-dcqcn": "stop=3200us", "qp-thrash": "stop=2ms",
           "slow-receiver": "stop=2500us", "small-messages": "stop=1500us"}
UNDER_SANITIZERS = ["cm-ece", "hello", "iwarp-hello", "pfc-deadlock", "smc-four-links"]


@pytest.mark.parametrize("name", UNDER_SANITIZERS if SANITIZED and not SLOW else TRACED)
def test_results_flows_and_frames_are_those_of_one_rank(qedsim, name):
    options, status = ["--pcap" if name in SMALL else "--digest"], 0
    if name in SHORTER and not SLOW:
        options += "--set", SHORTER[name], "--set", "expect="
        status = int(SHORTER[name].startswith("stop="))
    takes_all = SLOW or name in SMALL and not SANITIZED
    ranks = COUNTS if takes_all else [COUNTS[TRACED.index(name) % len(COUNTS)]]
    run = assert_ranks_agree(qedsim, name, *options, ranks=ranks, status=status)
    assert run.results["totals"]["data_packets"] > 0 or name == "smc-fallback"
