"""What the tests that boot Linux share. They need the kernel of `qedsim linux build`."""

import os
from pathlib import Path

CACHE = Path(os.environ.get("QEDSIM_CACHE")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "qedsim")
KERNEL = CACHE / "linux/linux"


def guest(script, *others, a=None, top=None, **keys):
    """The hosts a and b. The workload w runs a shell script on a."""
    return {"hosts": [{"name": "a", **(a or {})}, {"name": "b"}], **(top or {}),
            "workloads": [{"name": "w", "kind": "linux", "host": "a",
                           "command": ["sh", "-ec", script], **keys}, *others]}


def idle(host="b"):
    """A guest that only answers."""
    return {"name": "peer", "kind": "linux", "host": host, "command": ["sleep", "infinity"],
            "background": True}


def text(run, name="w.stdout"):
    return (run.folder / name).read_text()
