"""Each way in which an iWARP connection of Linux's qed and qedr can end. Both hosts then unbind the
driver, which waits for every cid and complains of any that the firmware has not given back."""

import re

import pytest
from linux_helpers import text

TARGET = """
cd /sys/kernel/config/nvmet
mkdir subsystems/disk subsystems/disk/namespaces/1 ports/1
echo 1 >subsystems/disk/attr_allow_any_host
echo /dev/ram0 >subsystems/disk/namespaces/1/device_path
echo 1 >subsystems/disk/namespaces/1/enable
echo rdma >ports/1/addr_trtype
echo ipv4 >ports/1/addr_adrfam
echo @b@ >ports/1/addr_traddr
echo 3260 >ports/1/addr_trsvcid
ln -s $PWD/subsystems/disk ports/1/subsystems
"""
CONNECT = ("echo transport=rdma,traddr=@b@,trsvcid=3260,nqn=disk,reconnect_delay=1"
           " >/dev/nvme-fabrics")
TRANSFER = """
until [ -b /dev/nvme0n1 ]; do sleep 0.01; done
head -c 512K /dev/urandom >/tmp/data
dd if=/tmp/data of=/dev/nvme0n1 bs=256K oflag=direct status=none
dd if=/dev/nvme0n1 bs=256K count=2 iflag=direct status=none | cmp /tmp/data -
"""
DISCONNECT = "echo 1 >/sys/class/nvme/nvme0/delete_controller"
UNBIND = """
echo 0000:00:00.0 >/sys/bus/pci/drivers/qede/unbind
[ ! -e /sys/class/infiniband/qedr0 ]
"""
FEW_RETRIES = {"tcp_offload": {"retries": 3, "syn_retries": 3}}
# How qed reports a cid, an endpoint or an event that it did not expect.
COMPLAINT = re.compile(r"timed out|not free|ep state close timeout|ERROR ON ASYNC|unexpected", re.I)


def run_both(qedsim, initiator, target_seconds=1, faults=(), nic=None):
    """The target listens on iSER's port, so that an iSER initiator can reach it too."""
    run = qedsim.run({
        "nic": {"protocol": "iwarp", **(nic or {})}, "stop": "300s", "faults": list(faults),
        "hosts": [{"name": "a"}, {"name": "b"}],
        "workloads": [{"name": name, "kind": "linux", "host": name,
                       "command": ["sh", "-ec", script + UNBIND]}
                      for name, script in (("a", "sleep 0.1\n" + initiator),
                                           ("b", f"{TARGET}sleep {target_seconds}"))]})
    for host in "ab":
        drivers = [line for line in text(run, f"{host}.console").splitlines() if "qed" in line]
        assert not list(filter(COMPLAINT.search, drivers))
        assert run.nic(host)["slow_path"]["refused"] == 0
    return run


def drop(kind):
    return {"link": "a", "action": "drop", "match": {"type": kind}}


def fails(command):
    return f"if {command}; then exit 1; fi\n"


def test_initiator_closes_with_two_fins(qedsim):
    run = run_both(qedsim, CONNECT + TRANSFER + DISCONNECT)
    assert [run.nic(host)["tcp_offload"]["resets_sent"] for host in "ab"] == [0, 0]


def test_with_one_percent_of_the_frames_lost(qedsim):
    run = run_both(qedsim, CONNECT + TRANSFER + DISCONNECT,
                   faults=[{"link": "a", "action": "drop", "probability": 0.01}])
    assert run.results["totals"]["retransmits"] > 0


def test_target_unbinds_while_it_is_connected(qedsim):
    run = run_both(qedsim, CONNECT + TRANSFER + "sleep 1.5\n" + DISCONNECT, nic=FEW_RETRIES)
    assert "starting error recovery" in text(run, "a.console")


def test_port_without_a_listener_is_reset_by_the_peers_own_stack(qedsim):
    run = run_both(qedsim, fails(CONNECT.replace("3260", "4420")) + CONNECT + TRANSFER + DISCONNECT)
    assert "rdma connection establishment failed (-104)" in text(run, "a.console")


def test_rejection_leaves_the_listener_usable(qedsim):
    """The NVMe target rejects the private data of an iSER request."""
    login = "timeout 0.1 iser-login @b@ iqn.2025-01.invalid.qedsim:disk"
    run = run_both(qedsim, fails(login) + CONNECT + TRANSFER + DISCONNECT)
    assert "MPA Reject" in text(run, "a.console") and "MPA Reject" in text(run, "b.console")


@pytest.mark.parametrize("lost, notice", [
    ("tcp_syn", "Active.* TCP timeout"), ("tcp_syn_ack", "Passive.* TCP timeout"),
    ("mpa_request", "Active.* MPA timeout"), ("mpa_reply", "Passive.* MPA timeout"),
    ("rdmap_write", "Passive.* MPA (timeout|reset)"),
])
def test_handshake_that_times_out(qedsim, lost, notice):
    """The only Write that the initiator sends is its ready-to-receive message."""
    run = run_both(qedsim, fails(CONNECT), faults=[drop(lost)], nic=FEW_RETRIES)
    assert re.search(notice, text(run, "a.console") + text(run, "b.console"))


@pytest.mark.parametrize("lost", ["tcp_syn", "mpa_request", "mpa_reply"])
def test_qp_is_destroyed_during_the_handshake(qedsim, lost):
    """A signal makes NVMe drain and destroy its QP. qedr then waits for the handshake to end."""
    interrupted = f"sh -c '{CONNECT}' & sleep 0.05; kill $!\n" + fails("wait $!")
    run = run_both(qedsim, interrupted + "sleep 0.5\n" + CONNECT + TRANSFER + DISCONNECT,
                   faults=[{**drop(lost), "at": "0s", "for": "580ms"}], target_seconds=2)
    # -512 is the kernel's ERESTARTSYS.
    assert "establishment failed (-512)" in text(run, "a.console")
    assert run.nic("a")["tcp_offload"]["resets_sent"] > 0


def test_outage_times_out_and_nvme_connects_again(qedsim):
    outage = {"link": "b", "action": "drop", "for": "200ms",
              "after": {"match": {"type": "rdmap_read_response"}, "nth": 100}}
    run = run_both(qedsim, CONNECT + TRANSFER + "sleep 0.1\n" + DISCONNECT, faults=[outage],
                   nic=FEW_RETRIES, target_seconds=2)
    assert "LLP_TIMEOUT" in text(run, "a.console")
    assert "Successfully reconnected" in text(run, "a.console")


def test_delayed_acks_cannot_be_asked_for(qedsim):
    run = qedsim.run("linux-nvme", "--set", "nic.protocol=iwarp",
                     "--set", "nic.tcp_offload.ack_delay=100us", status=2)
    assert "never asks for delayed ACKs" in run.stderr
