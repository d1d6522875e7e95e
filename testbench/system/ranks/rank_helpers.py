"""What the tests of ranks share."""

import json
import os
import re
import subprocess
from difflib import unified_diff

from conftest import SLOW, Run
from fabric_helpers import cluster, verbs

SANITIZED = "QEDSIM_SANITIZED" in os.environ
COUNTS = 2, 3, 5
IDLE_NOTICE = r"qedsim: there are hosts or switches for only .*\n"
# A user's own mpirun. It stays on this machine, and looks for no network hardware.
MPIRUN = ("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
          "--mca", "plm", "isolated", "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo")


def leaf_spine(*workloads, fabric=None, **top):
    """h0 to h5, two on each of three tors. The first and the last are on different ranks."""
    shape = {"topology": "leaf-spine", "hosts_per_tor": 2, "aggs_per_pod": 2, **(fabric or {})}
    return cluster(6, shape, *(workloads or [all_send()]), **top)


def all_send(**keys):
    return verbs("load", "h", "h", **{"pairing": "permutation", "size": "20KB", "count": 2, **keys})


def record(run):
    return json.loads((run.folder / "run.json").read_text())


def counts(usual):
    return COUNTS if SLOW else (usual,)


def assert_split(run, ranks):
    """Each host and switch was on just one rank, and no rank had all the hosts."""
    found, results = record(run), run.results
    assert found["ranks"] == len(found["by_rank"]) == ranks
    hosts = [rank["hosts"] for rank in found["by_rank"]]
    assert max(hosts) < sum(hosts) == len(results["hosts"])
    assert sum(rank["switches"] for rank in found["by_rank"]) == len(results["switches"])


def assert_same_files(run, reference):
    found, expected = run.outputs(), reference.outputs()
    differing = [name for name in found | expected if found.get(name) != expected.get(name)]
    assert "results.json" in found and differing == [], differing


def printed(run):
    return [re.sub(IDLE_NOTICE, "", text).replace(str(run.folder), "OUT").splitlines()
            for text in (run.stdout, run.stderr)]


def assert_ranks_agree(qedsim, scenario, *options, ranks=COUNTS, status=0):
    """Files and printed text must be those of one process. Returns the last run on ranks."""
    reference = qedsim.run(scenario, *options, status=status)
    assert record(reference)["ranks"] == 1
    for count in ranks:
        run = qedsim.run(scenario, *options, "--ranks", count, status=status)
        assert_split(run, count)
        assert_same_files(run, reference)
        for found, expected in zip(printed(run), printed(reference)):
            assert found == expected, "\n".join(unified_diff(expected, found, n=0))[:2000]
        assert record(run)["rtl"] == record(reference)["rtl"]
    return run


def under_mpirun(qedsim, count, scenario, *options, ranks="mpi"):
    out = qedsim.folder / "launched"
    words = (*MPIRUN, "--mca", "btl", "self,vader", "-n", count, qedsim.program, "run",
             qedsim.write(scenario), "--out", out, "--ranks", ranks, *options)
    return Run(subprocess.run(list(map(str, words)), cwd=qedsim.folder, text=True,
                              capture_output=True, timeout=600, check=False), out)
