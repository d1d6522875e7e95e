"""Runs an mpirun command on two machines, which are network namespaces joined by a veth pair.

It must be started in a new network namespace, which becomes the near machine. It writes the
pair's byte counters to `veth.json`, and exits with the command's status.
"""

import json
import socket
import subprocess
import sys
from pathlib import Path

NEAR, FAR = "192.0.2.1", "192.0.2.2"


def ip(*words, within=()):
    return subprocess.run([*within, "ip", *words], text=True, stdout=subprocess.PIPE,
                          check=True).stdout


def connect(far_pid, enter):
    ip("link", "add", "near", "type", "veth", "peer", "name", "far", "netns", str(far_pid))
    for name, address, within in ("near", NEAR, ()), ("far", FAR, enter):
        ip("address", "add", f"{address}/24", "dev", name, within=within)
        for interface in "lo", name:
            ip("link", "set", interface, "up", within=within)


def main(mpirun, *words):
    assert ip("-brief", "link", "show", "up") == "", "this is not a new network namespace"
    socket.sethostname("near")
    # The far machine lasts until this shell's input is closed.
    with subprocess.Popen(["unshare", "--net", "--uts", "sh", "-c", "hostname far && echo; cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as far:
        far.stdout.readline()
        enter = "nsenter", f"--target={far.pid}", "--net", "--uts"
        connect(far.pid, enter)
        shell = Path("remote-shell").absolute()
        shell.write_text(f'#!/bin/sh\nshift\nexec {" ".join(enter)} sh -c "$*"\n')
        shell.chmod(0o755)
        status = subprocess.call([mpirun, "--host", f"{NEAR},{FAR}", "--mca", "plm_rsh_agent",
                                  shell, *words])
        [link] = json.loads(ip("-json", "-stats", "link", "show", "near"))
    Path("veth.json").write_text(json.dumps({way: link["stats64"][way]["bytes"]
                                             for way in ("tx", "rx")}))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
