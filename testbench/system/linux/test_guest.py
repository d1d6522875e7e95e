"""What a guest finds, how its time passes, and how it ends."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import Qedsim, tool
from linux_helpers import KERNEL, guest, idle, text

BOOT_DATE = 1735689600


def test_command_finds_what_the_manual_lists(qedsim):
    qedsim.write("beside the scenario\n", "note")
    run = qedsim.run(guest(f"""
        id -u; hostname; echo $PEER; cat note {qedsim.folder}/note
        cat /sys/class/net/eth0/address /sys/class/net/eth0/carrier /sys/class/net/eth0/mtu
        ip -brief address show eth0 | grep -o '10[0-9./]*'
        ls /sys/class/infiniband; ls -d /sys/kernel/config/nvmet /dev/ram0
        echo kept >/tmp/file; mkdir /out/deep; cp /tmp/file /out/deep
        touch new /usr/new || exit 7""", env={"PEER": "@b@"},
                           top={"fabric": {"link": {"mtu": 4200}}}), status=1)
    assert text(run).split("\n") == [
        "0", "a", "10.0.0.2", "beside the scenario", "beside the scenario", "02:00:00:00:00:01",
        "1", "4200", "10.0.0.1/24", "qedr0", "/dev/ram0", "/sys/kernel/config/nvmet", ""]
    assert text(run, "w/deep/file") == "kept\n"
    assert text(run, "w.stderr").count("Read-only file system") == 2
    workload = run.results["workloads"]["w"]
    assert (workload["status"], workload["exit_code"]) == ("exited", 7)
    assert "the command ended with 7; w.stderr ends: touch" in run.stderr


def test_each_nic_has_its_devices_and_carries_traffic(qedsim):
    scenario = guest("ls /sys/class/infiniband; ping -c 1 -w 1 10.3.0.2 >&2", idle(), a={"nics": 4})
    scenario["hosts"][1]["nics"] = 4
    run = qedsim.run(scenario, "--pcap")
    assert text(run).split() == ["qedr0", "qedr1", "qedr2", "qedr3"]
    assert "Echo (ping) reply" in tool("tshark", "-r", run.folder / "a.nic3.pcap")


@pytest.mark.parametrize("keys, shown", [
    ({"vlan": 5}, "vlan.id == 5 && icmp.type == 0"),
    ({"nic": {"ip_version": 6}}, "icmpv6.type == 129 && ipv6.src == fd00::2"),
    ({"ip": "192.0.2.7"}, "icmp.type == 0 && ip.dst == 192.0.2.7")], ids=["vlan", "ipv6", "ip"])
def test_guest_has_the_address_of_its_host(qedsim, keys, shown):
    scenario = guest("ping -c 1 -w 1 @b@", idle(), a=keys)
    scenario["hosts"][1] |= {key: value for key, value in keys.items() if key != "ip"}
    run = qedsim.run(scenario, "--pcap")
    assert tool("tshark", "-r", run.folder / "a.nic0.pcap", "-Y", shown).count("\n") == 1


def test_clock_is_simulated_time_and_the_command_waits_for_start_and_after(qedsim):
    later = {"name": "later", "kind": "linux", "host": "b", "command": ["date", "+%s.%N"],
             "after": "w"}
    run = qedsim.run(guest("date +%s.%N; sleep 40", later, start="2s"))
    # Starting a shell and `date` makes some dozens of system calls fail, at 1 us each.
    assert 2 <= float(text(run)) - BOOT_DATE < 2.001
    assert 42 <= float(text(run, "later.stdout")) - BOOT_DATE < 42.002


def test_fault_aimed_by_time_reaches_the_guest_then(qedsim):
    run = qedsim.run(guest("for n in 1 2 3; do cat /sys/class/net/eth0/carrier; sleep 0.1; done",
                           start="1s",
                           top={"faults": [{"link": "a", "action": "down", "at": "1050ms",
                                            "for": "100ms"}]}))
    assert text(run).split() == ["1", "0", "1"]
    assert re.search(r"^\[ +1\.05\d+\] .*Link is down", text(run, "w.console"), re.M)


@pytest.mark.parametrize("script, keys, status, words", [
    ("while :; do :; done", {"spin_limit": "2s"}, "hung", "without letting simulated time pass"),
    ("kill -SEGV $$", {}, "crashed", "the command crashed: Segmentation fault"),
    ("echo 'WARNING: at once' >/dev/kmsg", {}, "kernel_fault", "WARNING: at once"),
    ("echo 'WARNING: late' >/dev/kmsg", {"kernel_args": ["printk.time=1"]}, "kernel_fault",
     "WARNING: late"),
    ("echo 'UBSAN: shift-out-of-bounds' >/dev/kmsg", {}, "kernel_fault", "UBSAN: shift"),
    ("true", {"kernel_args": ["rdinit=/none"]}, "kernel_fault", "Kernel panic - not syncing: VFS"),
    ("true", {"kernel_args": ["initcall_blacklist=qedr_init_module"]}, "driver_error",
     "qedr has made no device"),
], ids=["spin", "signal", "warning", "stamped", "ubsan", "panic", "no_driver"])
def test_failure_has_its_status_and_is_quoted(qedsim, script, keys, status, words):
    run = qedsim.run(guest(script, **keys), status=1)
    assert run.results["workloads"]["w"]["status"] == status
    assert words in run.stderr


def test_fault_of_the_kernel_after_the_command_fails_the_run(qedsim):
    longer = {"name": "longer", "kind": "linux", "host": "b", "command": ["sleep", 2]}
    run = qedsim.run(guest("(sleep 1; echo 'BUG: late' >/dev/kmsg) &", longer), status=1)
    assert run.results["workloads"]["w"]["status"] == "kernel_fault"


def test_lost_access_is_fatal(qedsim):
    """A copy of the kernel returns at once from the function that frees posted writes."""
    listing = tool("objdump", "--file-offsets", "--disassemble=um_pci_cmd_vq_cb", KERNEL)
    offset = re.search(r"<um_pci_cmd_vq_cb> \(File Offset: (\w+)\):", listing)[1]
    copy = shutil.copy(KERNEL, qedsim.folder / "lossy")
    with open(copy, "r+b") as file:
        file.seek(int(offset, 16))
        file.write(b"\xc3")
    run = qedsim.run(guest("true", kernel="lossy"), status=1)
    assert run.results["workloads"]["w"]["status"] == "kernel_fault"
    assert "has lost an access" in run.stderr


def test_memory_and_kernel_args_take_effect(qedsim):
    run = qedsim.run(guest("cat /proc/cmdline", memory="100MiB", kernel_args=["mine=1"]))
    assert " mine=1 " in text(run)
    assert re.search(r"Memory: \d+K/102400K available", text(run, "w.console"))


def test_run_repeats_wherever_it_lies_and_the_seed_changes_it(qedsim):
    scenario = guest("head -c 16 /dev/urandom >/out/random; cat /proc/buddyinfo; "
                     "ping -c 2 -i 0.01 @b@", idle())
    runs = []
    for place, options in ("x", []), ("a/much/deeper/" + "y" * 80, []), ("z", ["--seed", 2]):
        (qedsim.folder / place).mkdir(parents=True)
        runs.append(Qedsim(qedsim.folder / place).run(scenario, "--pcap", *options).outputs())
        del runs[-1]["scenario.yaml"]
    assert runs[0] == runs[1]
    assert runs[0]["w/random"] != runs[2]["w/random"]


def test_out_is_empty_again_and_a_users_file_in_it_is_kept(qedsim):
    scenario = qedsim.write(guest("ls /out; mkdir /out/d; echo 1 >/out/d/f"))
    out = qedsim.folder / "out"
    for _ in range(2):
        assert qedsim("run", scenario, "--out", out).returncode == 0
        assert (out / "w.stdout").read_text() == ""
    assert not (out / "w.~1~").exists()
    (out / "w/d/f").write_text("edited")
    assert qedsim("run", scenario, "--out", out).returncode == 0
    assert [(out / name / "d/f").read_text() for name in ("w", "w.~1~")] == ["1\n", "edited"]


def members_of(group):
    """The processes of a process group that have not ended."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, their_group = stat.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        if int(their_group) == group and state != "Z":
            found.append(stat.parent.name)
    return found


def await_true(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it did not happen within a minute")


@pytest.mark.parametrize("number, status",
                         [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_no_process_of_a_spinning_guest_outlives_qedsim(qedsim, number, status):
    scenario = guest("sleep 100 & echo >/out/spins; while :; do :; done", spin_limit="600s")
    (qedsim.folder / "scratch").mkdir()
    with subprocess.Popen([qedsim.program, "run", qedsim.write(scenario), "--out", "out"],
                          cwd=qedsim.folder,
                          env=os.environ | {"TMPDIR": str(qedsim.folder / "scratch")}) as process:
        try:
            await_true((qedsim.folder / "out/w/spins").exists)
            kernel = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
            assert len(members_of(kernel)) >= 3
        finally:
            process.send_signal(number)
    assert process.returncode == status
    await_true(lambda: not members_of(kernel))
    assert list((qedsim.folder / "scratch").iterdir()) == []


def test_gdb_stops_in_qedr_and_changes_no_output(qedsim):
    plain = qedsim.run(guest("echo done"))
    with subprocess.Popen([qedsim.program, "run", qedsim.write(guest("echo done", gdb=True)),
                           "--out", "debugged"], cwd=qedsim.folder, text=True,
                          stderr=subprocess.PIPE) as process:
        try:
            command = process.stderr.readline().partition("waits for: ")[2].strip()
            session = tool("sh", "-c", command + " -batch -ex 'break qedr_alloc_pd' -ex continue"
                           " -ex backtrace -ex delete -ex detach")
            assert process.wait(timeout=600) == 0
        finally:
            process.kill()
    assert re.search(r"qedr_alloc_pd .* at .*qedr/verbs\.c:\d+", session)
    assert (qedsim.folder / "debugged/w.console").read_text() == text(plain, "w.console")
    assert json.loads((qedsim.folder / "debugged/results.json").read_text()) == plain.results
