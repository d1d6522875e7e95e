"""What the tests of the twins share."""

import json

from conftest import ROOT

BLOCKS = ["cnq", "pbl_walker", "qp_context", "rate_limiter", "icrc"]
SOURCES = sorted((ROOT / "rtl").glob("*.sv"))


def busy(nic=None, **top):
    """Traffic of every kind in both directions, which needs no other build of any twin."""
    def workload(name, source, target, **keys):
        return {"name": name, "kind": "verbs", "from": source, "to": target, "count": 4, **keys}
    return {"nic": nic or {}, "hosts": [{"name": "a", "two_level_pbl": True}, {"name": "b"}],
            "workloads": [workload("w", "a", "b", op="write_imm", size=90_001, qps=3),
                          workload("r", "a", "b", op="read", size=5000, completion="interrupt"),
                          workload("s", "b", "a", op="send", size=701, qps=200, mtu=256),
                          workload("q", "b", "a", op="read", size=200_000, mtu=4096)], **top}


def simulated(run):
    """The outputs that no twin may change."""
    return {name: data for name, data in run.outputs().items()
            if name == "results.json" or name.endswith((".pcap", ".csv"))}


def activity(run):
    """The cycles and transfers of each block that was RTL."""
    return json.loads((run.folder / "run.json").read_text())["rtl"]


def export(qedsim, block, *edits):
    """Our twin in the folder `mine`, with each (file, old, new) applied. Returns its top file."""
    assert qedsim("rtl", "export", block, "mine").returncode == 0
    for name, old, new in edits:
        path = qedsim.folder / "mine" / f"qed_{name}.sv"
        text = path.read_text()
        assert text.count(old) == 1, old
        path.write_text(text.replace(old, new))
    return qedsim.folder / "mine" / f"qed_{block}.sv"
