"""A Slurm cluster of one node, made of Debian's daemons. It runs as whoever starts it."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from batch_helpers import await_that

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=sim Nodes=localhost Default=YES
"""


def free_ports(count):
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


def listeners_on(port):
    """The addresses, as the kernel prints them."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return [row[1][:8] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]


@contextlib.contextmanager
def daemon(*words, environment=None):
    with subprocess.Popen(list(map(str, words)), env=environment) as process:
        try:
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def slurm_node():
    """Gives the value for SLURM_CONF."""
    with contextlib.ExitStack() as running:
        # pytest's own folders are closed to others, which munged refuses for its socket.
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (folder / "key").touch(0o600)
        (folder / "key").write_bytes(os.urandom(128))
        running.enter_context(daemon(
            "/usr/sbin/munged", "--foreground", f"--socket={folder}/munge",
            *(f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed"))))
        await_that((folder / "munge").exists)

        ports, configuration = free_ports(2), folder / "slurm.conf"
        configuration.write_text(
            CONFIGURATION.format(folder=folder, ports=ports, user=getpass.getuser()))
        (folder / "spool").mkdir()
        clients = {**os.environ, "SLURM_CONF": str(configuration)}
        # The daemons listen on every address, or else on that of the machine's name.
        as_localhost = {**clients, "LD_PRELOAD": "libnss_wrapper.so",
                        "NSS_WRAPPER_HOSTNAME": "localhost"}
        for name, port in zip(["slurmctld", "slurmd"], ports):
            running.enter_context(daemon(f"/usr/sbin/{name}", "-D", environment=as_localhost))
            await_that(lambda: listeners_on(port))
            assert listeners_on(port) == ["0100007F"]

        def ask(*words):
            return subprocess.check_output(words, env=clients, text=True).strip()

        await_that(lambda: ask("sinfo", "--noheader", "--format=%t") == "idle")
        try:
            yield configuration
        finally:
            ask("scancel", "--partition=sim")
            await_that(lambda: not ask("squeue", "--noheader"))
