"""Linux's drivers when they are unbound, and when the firmware fails them."""

import pytest
import yaml

UNBIND = "echo 0000:00:00.0 >/sys/bus/pci/drivers/qede/unbind"
BIND = "echo 0000:00:00.0 >/sys/bus/pci/drivers/qede/bind; nic-up"
CONNECT = "echo transport=rdma,traddr=@b@,trsvcid=4420,nqn=disk >/dev/nvme-fabrics"
AWAIT_DISK = "until disk=$(ls /dev/nvme?n1 2>/dev/null); do sleep 0.01; done"
COMPARE = """head -c 256K /dev/urandom >/tmp/data
dd if=/tmp/data of=$disk bs=256K oflag=direct status=none
dd if=$disk bs=256K count=1 iflag=direct status=none | cmp /tmp/data -"""


def changed(qedsim, built_in, script, **top):
    """A built-in scenario's server, and another script for its client, which is named w."""
    plan = yaml.safe_load(qedsim("show", built_in).stdout)
    plan["workloads"][1].update(name="w", command=["sh", "-ec", script])
    return {**plan, "stop": "600s", **top}


def nvme(qedsim, script, **top):
    return changed(qedsim, "linux-nvme", script, **top)


def console(run):
    return (run.folder / "w.console").read_text()


@pytest.mark.parametrize("protocol", ["roce-v2", "iwarp"])
def test_ten_rebinds_under_traffic_leak_nothing(qedsim, protocol):
    script = f"""
        mkdir /tmp/nfs
        mount -i -t nfs -o vers=3,nolock,addr=@b@,proto=rdma,port=20049,\\
mountproto=tcp,mountport=20048 @b@:/tmp/export /tmp/nfs
        head -c 256K /dev/urandom >/tmp/data
        for round in 0 1 2 3 4 5 6 7 8 9 10; do
          cp /tmp/data /tmp/nfs/file
          dd if=/tmp/nfs/file bs=256K iflag=direct status=none | cmp /tmp/data -
          dd if=/dev/zero of=/tmp/nfs/file bs=4K oflag=direct status=none &
          sleep 0.002
          kill -0 $!
          {UNBIND}
          kill $! || true
          {BIND}
          wait
          rm /tmp/nfs/file
          sleep 1
          echo 3 >/proc/sys/vm/drop_caches
          grep MemFree /proc/meminfo
        done"""
    run = qedsim.run(changed(qedsim, "linux-nfs", script, nic={"protocol": protocol}))
    # The leak checker has seen each unload. The driver also resets the function as it probes.
    assert run.nic("a")["registers"]["resets"] == 1 + 2 * 11
    # qed reports the ids that are still in use when it unloads.
    assert "bitmap not free" not in console(run)
    free_kib = [int(line.split()[1]) for line in (run.folder / "w.stdout").read_text().splitlines()]
    # The first round fills caches. One lost page of contexts in each round would be 576 KiB.
    assert len(free_kib) == 11 and free_kib[1] - free_kib[10] < 512


def test_a_refused_registration_fails_the_connect_and_the_next_one_works(qedsim):
    fault = {"host": "a", "ramrod": "register_mr", "action": "fail", "nth": 20}
    script = f"{CONNECT} && exit 3\n{CONNECT}; {AWAIT_DISK}\n{COMPARE}"
    run = qedsim.run(nvme(qedsim, script, faults=[fault]))
    assert "fw_return_code = 44" in console(run)
    assert "failed to initialize MR pool" in console(run)


def test_a_late_ramrod_is_waited_for(qedsim):
    fault = {"host": "a", "ramrod": "create_qp", "action": "delay", "by": "50ms", "nth": 1}
    run = qedsim.run(nvme(qedsim, f"{CONNECT}; {AWAIT_DISK}\n{COMPARE}", faults=[fault]))
    assert "stuck" not in console(run)


def test_a_stuck_ramrod_is_reported_and_a_rebind_recovers(qedsim):
    fault = {"host": "a", "ramrod": "register_mr", "action": "delay", "by": "60s", "nth": 20}
    script = (f"{CONNECT} && exit 3\n{UNBIND}\n{BIND}\n{CONNECT}; {AWAIT_DISK}\n{COMPARE}")
    run = qedsim.run(nvme(qedsim, script, faults=[fault]))
    assert "Ramrod is stuck" in console(run) and "RDMA_RAMROD_REGISTER_MR" in console(run)


def test_a_refused_start_fails_the_probe(qedsim):
    fault = {"host": "a", "ramrod": "pf_start", "action": "fail"}
    run = qedsim.run(nvme(qedsim, "true", faults=[fault]), status=1)
    assert run.results["workloads"]["w"]["status"] == "driver_error"
    assert "Function start ramrod failed" in console(run)
