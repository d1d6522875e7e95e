"""What the tests of regress and sweep have in common."""

import contextlib
import csv
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

from conftest import pair

SMALL = pair(size="4KiB", count=2)
ENDLESS = pair(size="64KiB", count=10**12)
# Meant to break out of HTML, XML, CSV and a shell's quotes. It can be the name of a file.
HOSTILE = "=1+1,\"'; touch pwned; $(touch pwned) `touch pwned` <img src=x onerror=alert(1)> ]]> é"


def await_that(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.01)


def runs_in(folder):
    """The processes whose command line names a path below the folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(f"--out\0{folder}/") in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


@contextlib.contextmanager
def started(qedsim, *words):
    """In a process group of its own, as a shell starts a job."""
    with subprocess.Popen([qedsim.program, *map(str, words)], cwd=qedsim.folder, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def on_a_full_disk(qedsim, room, *words):
    """No file can grow past `room` bytes."""
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = subprocess.run([qedsim.program, *map(str, words)], cwd=qedsim.folder, text=True,
                             capture_output=True, preexec_fn=limit)
    assert not list(qedsim.folder.rglob("*.part"))
    return process


def rows_of(folder):
    with (folder / "sweep.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def ranks_of_runs(folder):
    return [json.loads(path.read_text())["ranks"] for path in folder.glob("runs/*/*/run.json")]


def page_data(page):
    start = '<script id="data" type="application/json">'
    return json.loads(page.read_text().split(start)[1].split("</script>")[0])
