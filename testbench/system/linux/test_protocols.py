"""The kernel's own protocols between two Linux hosts. Each scenario compares its data."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import SLOW, Run, tool
from linux_helpers import KERNEL, text
from twins import activity, simulated

BUILT_IN = ["linux-hello", "linux-nvme", "linux-nfs", "linux-smc", "linux-iser"]
PROTOCOLS = ("roce-v2", "iwarp")
CASES = [*((name, protocol) for name in ("nvme", "nfs", "iser")
           for protocol in PROTOCOLS), ("smc", "roce-v1")]
each_case = pytest.mark.parametrize("name, protocol", CASES)
NOBODY = 65534


def client_of(name):
    return "client" if name in ("nfs", "smc") else "initiator"


def transfer(qedsim, name, protocol, *options, faults=()):
    run = qedsim.run(f"linux-{name}", "--set", f"nic.protocol={protocol}",
                     *(["--set", f"faults={json.dumps(faults)}"] if faults else []), *options)
    assert text(run, f"{client_of(name)}.stdout") == "the data came back unchanged\n"
    # 2 MiB go each way, in packets of less than 1500 bytes.
    assert run.results["totals"]["data_packets"] > 2 * 2 * 2**20 / 1500
    return run


def test_hello_shows_the_device_and_pings(qedsim):
    shown = text(qedsim.run("linux-hello"), "hello.stdout")
    assert "qedr0/ports/1/state:4: ACTIVE" in shown and "qedr0/ports/1/rate:100 Gb/sec" in shown
    assert "3 packets transmitted, 3 received" in shown


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_is_the_same_with_each_kernel_on_a_rank_of_its_own(qedsim, name):
    alone = qedsim.run(name, "--pcap").outputs()
    for ranks in (2, 3, 5) if SLOW else (2,):
        run = qedsim.run(name, "--pcap", "--ranks", ranks)
        by_rank = json.loads((run.folder / "run.json").read_text())["by_rank"]
        assert [rank["hosts"] for rank in by_rank[:2]] == [1, 1]
        assert run.outputs() == alone


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_passes_without_root_and_repeats(qedsim, name):
    """Root runs it as nobody, who can reach only the copies of the program and the kernel."""
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        folder.chmod(0o777)
        (folder / "linux").mkdir()
        shutil.copy(KERNEL, folder / "linux")
        program = shutil.copy(qedsim.program, folder)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        runs = [Run(subprocess.run([program, "run", name, "--pcap", "--out", out], cwd=folder,
                                   env={"QEDSIM_CACHE": place}, text=True, capture_output=True,
                                   timeout=600, check=False, **user), folder / out)
                for out in ("one", "somewhere/else")]
        assert [(run.status, run.stderr) for run in runs] == [(0, "")] * 2
        assert runs[0].outputs() == runs[1].outputs()


# What tshark must find in a capture. RoCEv1 has an EtherType of its own.
ON_THE_WIRE = {"roce-v1": "eth.type == 0x8915", "roce-v2": "udp.dstport == 4791",
               "iwarp": "iwarp_mpa.req"}


@each_case
def test_data_crosses_by_rdma(qedsim, name, protocol):
    run = transfer(qedsim, name, protocol, "--pcap")
    # Without the option, tshark takes port 4420 for NVMe over TCP.
    assert tool("tshark", "-o", "tcp.try_heuristic_first:TRUE", "-r", run.folder / "a.nic0.pcap",
                "-Y", ON_THE_WIRE[protocol]) != ""
    assert run.results["totals"]["retransmits"] == 0


@each_case
def test_with_one_percent_of_the_frames_lost(qedsim, name, protocol):
    run = transfer(qedsim, name, protocol,
                   faults=[{"link": "a", "action": "drop", "probability": 0.01}])
    assert run.results["totals"]["retransmits"] > 0


def flap(link, length="5ms"):
    """The outage begins in the middle of the transfer, and loses the frames in flight."""
    return [{"link": link, "action": "down", "direction": "tx", "nth": 700, "for": length}]


@pytest.mark.parametrize("name, protocol", CASES[:-1])
def test_with_a_link_flap(qedsim, name, protocol):
    run = transfer(qedsim, name, protocol, faults=flap("a"))
    assert run.results["totals"]["retransmits"] > 0
    assert "Link is down" in text(run, f"{client_of(name)}.console")


@pytest.mark.parametrize("name", ["nvme", "nfs"])
def test_client_connects_again_after_its_retries_have_run_out(qedsim, name):
    run = transfer(qedsim, name, "roce-v2", faults=flap("a", "20s"))
    assert "TRANSPORT_RETRY_CNT_ERR" in text(run, f"{client_of(name)}.console")


def test_smc_with_a_flap_between_switches_retransmits(qedsim):
    run = transfer(qedsim, "smc", "roce-v1", "--set", "fabric.links=[[a, s], [s, t], [t, b]]",
                   faults=flap(["s", "t"]))
    assert run.results["totals"]["retransmits"] > 0


def test_smc_with_a_flap_of_its_own_port_fails_over(qedsim):
    """Linux gives up a link as soon as its port is down, so only a second NIC can save the data."""
    run = transfer(qedsim, "smc", "roce-v1", "--set", "hosts.a.nics=2", "--set", "hosts.b.nics=2",
                   faults=flap("a.nic0"))
    assert re.search("SYMMETRIC.*link removed.*ibdev qedr0", text(run, "client.console"), re.S)


@each_case
def test_twins_in_lockstep_change_nothing(qedsim, name, protocol):
    plain = transfer(qedsim, name, protocol, "--pcap")
    twinned = transfer(qedsim, name, protocol, "--pcap", "--rtl", "all", "--lockstep")
    assert simulated(twinned) == simulated(plain)
    assert activity(twinned)


@pytest.mark.parametrize("settings", [["nic.ip_version=6"], ["nic.protocol=roce-v1"],
                                      ["hosts.a.vlan=7", "hosts.b.vlan=7"]], ids=lambda s: s[0])
def test_nvme_on_other_addresses(qedsim, settings):
    transfer(qedsim, "nvme", "roce-v2", *(word for s in settings for word in ("--set", s)))


def test_warning_of_the_real_driver_fails_the_run(qedsim):
    """On RoCE, qedr rings the RQ's doorbell at RTR even for a QP with an SRQ, which has none."""
    run = qedsim.run("linux-nvme", "--set", "workloads.target.kernel_args=[nvmet_rdma.use_srq=1]",
                     "--set", "stop=1s", status=1)
    assert run.results["workloads"]["target"]["status"] == "kernel_fault"
    assert "kernel_fault: WARNING: CPU: 0 PID: " in run.stderr
    assert "qedr_modify_qp" in text(run, "target.console")


@pytest.mark.parametrize("protocol", ["roce-v2", "iwarp"])
def test_outputs_do_not_depend_on_the_order_of_blocks(qedsim, protocol):
    options = ("linux-nvme", "--pcap", "--set", f"nic.protocol={protocol}")
    shuffled = qedsim.run(*options, "--kernel", "shuffle", "--kernel", "no-run-ahead")
    assert shuffled.outputs() == qedsim.run(*options).outputs()
