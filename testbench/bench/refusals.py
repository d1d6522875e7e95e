"""Measures how long qedsim takes to refuse input past each limit, under a cap of 1 GiB."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from oversized import FILES, beyond_a_gibibyte, oversized


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))


def seconds_to_refuse(command: str, text: str, message: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for name, contents in {**FILES, "case.yaml": text}.items():
            Path(folder, name).write_text(contents)
        began = time.monotonic()
        done = subprocess.run([Path(sys.argv[1], "qedsim").resolve(), command, "case.yaml"],
                              cwd=folder, text=True, capture_output=True, preexec_fn=cap_memory,
                              check=False)
        seconds = time.monotonic() - began
    if done.returncode != 2 or message not in done.stderr:
        sys.exit(f"it was not refused with '{message}': {done.stderr}")
    return seconds


def main() -> None:
    print(f"{'Seconds to refuse':21} {'check':>8} {'run':>8}")
    for name, case in (oversized() | beyond_a_gibibyte()).items():
        print(f"{name:21}",
              *(f"{seconds_to_refuse(command, *case):8.2f}" for command in ("check", "run")))


if __name__ == "__main__":
    main()
