"""Runs the built program as a user would. ctest names it in the variable QEDSIM."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
from scapy.utils import RawPcapReader

ROOT = Path(__file__).resolve().parents[2]
SLOW = "QEDSIM_SLOW" in os.environ


class Run:
    def __init__(self, process, folder):
        self.status, self.stdout, self.stderr = process.returncode, process.stdout, process.stderr
        self.folder = folder

    @property
    def results(self):
        return json.loads((self.folder / "results.json").read_text())

    @property
    def load(self):
        return self.results["workloads"]["load"]

    def nic(self, host):
        return self.results["hosts"][host]["nic0"]

    def outputs(self):
        """Every file that must repeat exactly."""
        return {str(f.relative_to(self.folder)): f.read_bytes() for f in self.folder.rglob("*")
                if f.is_file() and f.name != "run.json"}


class Qedsim:
    program = os.environ.get("QEDSIM", str(ROOT / "build/release/bin/qedsim"))

    def __init__(self, folder):
        self.folder = folder
        self.runs = 0

    def __call__(self, *words):
        return subprocess.run([self.program, *map(str, words)], cwd=self.folder, text=True,
                              capture_output=True, timeout=600, check=False)

    def write(self, scenario, name="s.yaml"):
        path = self.folder / name
        path.write_text(scenario if isinstance(scenario, str) else json.dumps(scenario))
        return path

    def run(self, scenario, *options, status=0):
        """`scenario` is a built-in name, a path or a dictionary."""
        self.runs += 1
        out = self.folder / f"out{self.runs}"
        source = self.write(scenario) if isinstance(scenario, dict) else scenario
        run = Run(self("run", source, "--out", out, *options), out)
        assert run.status == status, run.stdout + run.stderr
        return run

    def random_file(self, size):
        path = self.folder / "source.bin"
        path.write_bytes(random.Random(size).randbytes(size))
        return path


@pytest.fixture
def qedsim(tmp_path):
    return Qedsim(tmp_path)


def pair(a=None, b=None, top=None, **load):
    """Two hosts and one verbs workload, `load`, from a to b."""
    return {"hosts": [{"name": "a", **(a or {})}, {"name": "b", **(b or {})}],
            "workloads": [{"name": "load", "kind": "verbs", "from": "a", "to": "b", **load}],
            **(top or {})}


def incast(senders, top=None, **load):
    return {"hosts": [{"name": "dst"}, {"name": "src", "count": senders}],
            "workloads": [{"name": "load", "kind": "verbs", "from": "src", "to": "dst", **load}],
            **(top or {})}


def tool(*words):
    """The output of an outside program, which must be there and must succeed."""
    return subprocess.run(list(map(str, words)), text=True, capture_output=True, check=True).stdout


def records(capture):
    """Each frame of a capture, as its bytes and Scapy's record of it."""
    reader = RawPcapReader(str(capture))
    try:
        return list(reader)
    finally:
        reader.close()


def frames(capture):
    return [data for data, _ in records(capture)]
