"""Against the Linux kernel, in the guest of testbench/linux-guest. Each class boots it once."""

import os
import queue
import random
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from conftest import ROOT, SLOW

pytestmark = pytest.mark.skipif(not SLOW, reason="boots Linux; run ./dev test --slow")

TOOLS = ROOT / "testbench/linux-guest"
CACHE = os.environ.get("QEDSIM_GUEST", ROOT / "build/linux-guest")
LINUX, OURS = "192.0.2.1", "192.0.2.2"
PINGS = "-C 5 -S 3000 -V -v"
PATIENCE = 240
# An emulated guest on a busy machine can be silent for seconds.
SLACK = {"ack_timeout": "2s"}


class Guest:
    def __init__(self, folder):
        self.socket = folder / "wire"
        self.data = folder / "data"
        self.data.write_bytes(random.Random(1).randbytes(1_000_003))
        self.lines = queue.Queue()
        self.qemu = subprocess.Popen(
            [TOOLS / "boot", CACHE, self.socket, self.data], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        for line in self.qemu.stdout:
            print("linux:", line, end="")
            self.lines.put(line)
        self.lines.put(None)

    def read_until(self, pattern):
        """The match, and the console's text before it."""
        text, deadline = "", time.monotonic() + PATIENCE
        while line := self.lines.get(timeout=max(0, deadline - time.monotonic())):
            if match := re.search(pattern, line):
                return match, text
            text += line
        raise AssertionError(f"the guest has died:\n{text}")

    def __call__(self, command):
        """Runs a command that must succeed, and returns its output."""
        print(f'{command}; echo "guest: status $?"', file=self.qemu.stdin, flush=True)
        match, text = self.read_until(r"guest: status (\d+)")
        assert match[1] == "0", f"{command}:\n{text}"
        return text

    def scenario(self, workload, protocol="roce-v2", **top):
        return {"stop": f"{PATIENCE}s", "nic": {"protocol": protocol},
                "hosts": [{"name": "linux", "ip": LINUX, "socket": str(self.socket)},
                          {"name": "sim", "ip": OURS}],
                "workloads": [{"name": "load", **workload}], **top}

    def visit(self, qedsim, scenario, command):
        """Runs the command once the simulated host is there. Gives the run and the output."""
        with ThreadPoolExecutor() as pool:
            run = pool.submit(qedsim.run, scenario, "--pcap")
            output = self(f"await_peer {OURS} && {command}")
            return run.result(), output


@pytest.fixture(scope="session")
def image():
    subprocess.run([TOOLS / "build", CACHE], check=True)


@pytest.fixture(scope="class")
def linux(request, image, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("linux"))
    try:
        guest.read_until("guest: ready")
        guest(request.cls.start_up)
        yield guest
    finally:
        guest.qemu.kill()
        guest.qemu.wait()


def to_linux(linux, kind, **keys):
    return {"kind": kind, "from": "sim", "to": "linux", "source_file": str(linux.data),
            **SLACK, **keys}


def from_linux(linux, kind, **keys):
    return {**to_linux(linux, kind, **keys), "from": "linux", "to": "sim"}


def rping(role, address):
    return {"kind": "program", "host": "sim",
            "command": ["rping", role, "-a", address, *PINGS.split()]}


def check_pings(ours, theirs):
    """Each end prints what the other has brought it: the server by READ, the client by WRITE."""
    ours, theirs = (re.findall(r"ping data: (rdma-ping-.*)", text) for text in (ours, theirs))
    assert [len(ping) for ping in ours] == [2999] * 5
    assert ours == theirs


@contextmanager
def smc_server(linux, arguments):
    linux(f"smc-cat {arguments}")
    try:
        yield
    finally:
        linux("kill $(pidof smc-cat)")


class TestSmc:
    start_up = "smc_up"

    def check(self, run, linux):
        assert (run.load["bytes"], run.load["fallbacks"]) == (linux.data.stat().st_size, 0)
        assert run.results["totals"]["data_packets"] > 0

    def test_we_send(self, qedsim, linux):
        with smc_server(linux, "-l >/tmp/copy"):
            self.check(qedsim.run(linux.scenario(to_linux(linux, "smc")), "--pcap"), linux)
        linux("cmp /tmp/copy /job/data")

    def test_linux_sends(self, qedsim, linux):
        run, _ = linux.visit(qedsim, linux.scenario(from_linux(linux, "smc", sink_file="copy")),
                             f"smc-cat {OURS} </job/data")
        self.check(run, linux)
        assert (run.folder / "copy").read_bytes() == linux.data.read_bytes()

    def with_a_port_that_fails(self, linux, workload):
        """Our second port is outside Linux's subnet, and only the first answers ARP."""
        linux("/bin/ip route replace 192.1.2.2 dev eth0 && "
              "/bin/ip neighbour replace 192.1.2.2 lladdr 02:00:00:01:00:02 dev eth0")
        # The CDC is lost with the link, so a Linux server has nothing to answer on it. It would
        # wait for that answer to complete, and rxe never gives up.
        scenario = linux.scenario(workload, faults=[
            {"link": "sim.nic0", "direction": "tx", "action": "down", "match": {"type": "cdc"},
             "nth": 3}])
        scenario["hosts"][1]["nics"] = 2
        return scenario

    def test_our_client_fails_over(self, qedsim, linux):
        scenario = self.with_a_port_that_fails(
            linux, to_linux(linux, "smc", pattern="pingpong", size="20KB"))
        with smc_server(linux, "-e"):
            run = qedsim.run(scenario, "--pcap")
        self.check(run, linux)
        assert run.load["failovers"] == 1

    def test_our_server_fails_over(self, qedsim, linux):
        scenario = self.with_a_port_that_fails(linux, from_linux(linux, "smc"))
        run, _ = linux.visit(qedsim, scenario, f"smc-cat {OURS} </job/data")
        self.check(run, linux)
        assert run.load["failovers"] == 1

    def test_linux_echoes_on_several_connections(self, qedsim, linux):
        with smc_server(linux, "-e"):
            run = qedsim.run(linux.scenario(to_linux(
                linux, "smc", pattern="pingpong", size="20KB", connections=4, concurrency=2,
                sink_file="@flow@")), "--pcap")
        assert run.load["fallbacks"] == 0
        for number in range(4):
            assert (run.folder / f"sim-linux-{number}").read_bytes() == linux.data.read_bytes()


class Rping:
    """This and the next run on RoCE and on iWARP alike."""

    def scenario(self, linux, workload, *faults):
        # siw sends its MPA reply before it watches the socket, and overlooks what comes at once.
        slow_reply = {"link": "linux", "direction": "tx", "action": "delay", "by": "500ms",
                      "match": {"type": "mpa_reply"}, "optional": True}
        if self.protocol == "iwarp":  # TCP has its own timeout, and the key would be refused.
            workload = {key: value for key, value in workload.items() if key not in SLACK}
        return linux.scenario(workload, protocol=self.protocol, faults=[*faults, slow_reply])

    def test_our_rping_calls_its(self, qedsim, linux):
        linux(f"{{ rping -s -a {LINUX} {PINGS} >/tmp/pings & }}")
        linux("until rdma resource show cm_id | grep LISTEN | grep -q rping; do sleep 1; done")
        run = qedsim.run(self.scenario(linux, rping("-c", "@linux@")), "--pcap")
        check_pings((run.folder / "load.stdout").read_text(), linux("wait $! && cat /tmp/pings"))

    def test_its_rping_calls_ours(self, qedsim, linux):
        # Our host may answer ARP before the program listens.
        run, output = linux.visit(qedsim, self.scenario(linux, rping("-s", "@sim@")),
                                  f"sleep 3 && rping -c -a {OURS} {PINGS}")
        check_pings((run.folder / "load.stdout").read_text(), output)


class RpingAndNfs(Rping):
    @pytest.mark.parametrize("size", ["3KB", "256KiB"])
    def test_we_write_to_its_nfs_server(self, qedsim, linux, size):
        workload = to_linux(linux, "nfs", op="write", size=size, file=size, timeout="60s")
        qedsim.run(self.scenario(linux, workload), "--pcap")
        linux(f"cmp /export/{size} /job/data")

    @pytest.mark.parametrize("size", ["3KB", "256KiB"])
    def test_we_read_from_its_nfs_server(self, qedsim, linux, size):
        linux("cp /job/data /export")
        workload = to_linux(linux, "nfs", op="read", size=size, file="data", timeout="60s",
                            sink_file="copy")
        run = qedsim.run(self.scenario(linux, workload), "--pcap")
        assert (run.folder / "copy").read_bytes() == linux.data.read_bytes()

    def test_over_ipv6(self, qedsim, linux):
        scenario = self.scenario(linux, to_linux(linux, "nfs", file="six", timeout="60s"))
        qedsim.run(scenario, "--pcap", "--set", "nic.ip_version=6",
                   "--set", "hosts.linux.ip=2001:db8::1", "--set", "hosts.sim.ip=2001:db8::2")
        linux("cmp /export/six /job/data")

    def test_both_recover_from_loss(self, qedsim, linux):
        workload = to_linux(linux, "nfs", op="write", size="64KiB", file="lossy", timeout="60s")
        loss = {"name": "loss", "link": "linux", "action": "drop", "match": {"type": self.lost},
                "nth": [5, 100]}
        run = qedsim.run(self.scenario(linux, workload, loss), "--pcap")
        assert run.results["faults"]["loss"]["fired"] == 4
        linux("cmp /export/lossy /job/data")

    def test_it_writes_to_our_nfs_server(self, qedsim, linux):
        workload = from_linux(linux, "nfs", op="write", file="data", sink_file="copy")
        run, _ = linux.visit(qedsim, self.scenario(linux, workload),
                             f"nfs_mount {OURS} && cp /job/data /mnt && umount /mnt")
        assert (run.folder / "copy").read_bytes() == linux.data.read_bytes()

    def test_it_reads_from_our_nfs_server(self, qedsim, linux):
        workload = from_linux(linux, "nfs", op="read", file="notes")
        _, output = linux.visit(
            qedsim, self.scenario(linux, workload),
            f"nfs_mount {OURS} && ls -l /mnt && cmp /mnt/notes /job/data && umount /mnt")
        assert re.search(rf" {linux.data.stat().st_size} .*notes", output)


class TestRxe(RpingAndNfs):
    start_up = "rxe_up && nfs_serve"
    protocol = "roce-v2"
    lost = ["rdma_write_middle", "rdma_read_response_middle"]


class TestSiw(RpingAndNfs):
    start_up = "siw_up && nfs_serve"
    protocol = "iwarp"
    lost = ["rdmap_write", "rdmap_read_response"]


class TestSiwThatAsksForCrcAndRtr(Rping):
    start_up = "siw_up siw_p2p"
    protocol = "iwarp"
