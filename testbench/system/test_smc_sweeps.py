"""SMC-R with a fault at every point of every handshake, and with more RMBs than a group holds."""

import json
import re
from collections import defaultdict

import pytest
from conftest import SLOW
from test_smc import CLEAN_ERRORS, counters, down, ignore, messages, smc

# A link's loss takes about 12 us to reach the other end, and every such window is to be hit.
STEP_NS = 1000 if SLOW else 11_000
OUTAGES = [{}, {"for": "5us"}, {"for": "60us"}]


def churn(shape, *faults, **keys):
    """First and subsequent contact, and for each connection CONFIRM RKEY, close and DELETE RKEY."""
    client, server, topology = shape
    a, b = ({"nics": nics, "smc": {"keep_spare_rmb": "0s"}} for nics in (client, server))
    return smc(*faults, a=a, b=b, top={"fabric": {"topology": topology}}, connections=6,
               concurrency=3, bytes=1000, buffer=1, pattern="pingpong", **keys)


def outages(link, start, end):
    """Each kind at every step if there is time, and otherwise the kinds by turns."""
    for step, at in enumerate(range(start, end, STEP_NS)):
        for length in OUTAGES if SLOW else [OUTAGES[step % len(OUTAGES)]]:
            yield down(link, f"{at}ns", optional=True, **length)


def results_of(qedsim, scenario):
    """Of a run that may fail, but only by its workload's status."""
    process = qedsim("run", qedsim.write(scenario), "--out", qedsim.folder / "out")
    context = f"{scenario['faults']}\n{process.stderr}"
    assert process.returncode in (0, 1), context
    results = json.loads((qedsim.folder / "out/results.json").read_text())
    status = results["workloads"]["load"]["status"]
    assert results["stall"]["reason"] is None, context
    assert results["failures"] == (
        [] if status == "ok" else [f"workload load ended with {status}"]), context
    return results


def assert_unharmed(qedsim, scenario):
    results = results_of(qedsim, scenario)
    load, a, b = results["workloads"]["load"], *(results["hosts"][host]["smc"] for host in "ab")
    assert (load["status"], load["bytes"]) == ("ok", 6000), scenario["faults"]
    for own, peer in (a, b), (b, a):
        assert (own["connections"], own["resets"], own["link_groups"]) == (6, 0, 1)
        assert own["peer_rmbs_learnt"] == peer["rmbs_made"], scenario["faults"]


def places(*rows):
    return pytest.mark.parametrize("shape, link", rows, ids=str)


@places(((1, 2, "star"), "b.nic1"), ((2, 1, "star"), "a.nic1"), ((2, 2, "star"), "a.nic1"),
        ((2, 2, "star"), "b.nic1"), ((2, 2, "direct"), "a.nic1"), ((4, 4, "star"), "b.nic3"))
def test_further_link_may_fail_in_any_handshake(qedsim, shape, link):
    for fault in outages(link, 90_000, qedsim.run(churn(shape)).results["sim_time_ns"]):
        assert_unharmed(qedsim, churn(shape, fault))


@places(((3, 3, "star"), "a.nic2"), ((3, 3, "star"), "b.nic2"), ((2, 2, "star"), "b.nic1"))
def test_further_link_may_fail_while_another_is_deleted_and_replaced(qedsim, shape, link):
    first = down("a.nic1", "250us", **{"for": "50us"})
    for fault in outages(link, 240_000, qedsim.run(churn(shape, first)).results["sim_time_ns"]):
        assert_unharmed(qedsim, churn(shape, first, fault))


@places(((2, 2, "star"), "a.nic0"), ((2, 2, "star"), "b.nic0"), ((2, 2, "direct"), "a.nic0"),
        ((2, 1, "star"), "a.nic0"), ((1, 2, "star"), "b.nic0"))
def test_first_link_may_fail_in_any_handshake(qedsim, shape, link):
    """TCP is lost with it, so handshakes outlive only an outage that ends."""
    calm = qedsim.run(churn(shape), "--pcap")
    confirmed = max(time for time, kind, _ in messages(qedsim, calm.folder / f"{link[0]}.nic1.pcap")
                    if kind == "llc_confirm_link")
    for fault in outages(link, 0, calm.results["sim_time_ns"]):
        if "for" in fault and int(fault["at"][:-2]) >= confirmed:
            assert_unharmed(qedsim, churn(shape, fault))
        else:
            status = results_of(qedsim, churn(shape, fault))["workloads"]["load"]["status"]
            assert status in CLEAN_ERRORS | {"ok"}, fault


RAMRODS = ["function_init", "start_ll2", "start_ll2_tx", "register_mr", "deregister_mr",
           "create_cq", "destroy_cq", "create_qp", "modify_qp", "destroy_qp"]
# ecore gives a ramrod up after 5 s, and most LLC exchanges end after 2 s.
MISHAPS = [{"action": "fail"}, *({"action": "delay", "by": by} for by in ("100us", "3s", "6s"))]


@pytest.mark.parametrize("host", "ab")
@pytest.mark.parametrize("ramrod", RAMRODS)
def test_any_ramrod_may_fail_or_be_late(qedsim, host, ramrod):
    """The checkers of leaks and DMA run too, and what they find would be among the failures."""
    def scenario(**rule):
        return churn((2, 2, "star"), {"name": "rule", "host": host, "ramrod": ramrod, **rule},
                     fallback="allow")

    sent = qedsim.run(scenario(action="delay", by="1ns")).results["faults"]["rule"]["matched"]
    rules = [{**mishap, **choice} for mishap in MISHAPS
             for choice in [{}, *({"nth": nth + 1, "optional": True} for nth in range(sent))]]
    for rule in rules[::1 if SLOW else 3]:
        status = results_of(qedsim, scenario(**rule))["workloads"]["load"]["status"]
        assert status in CLEAN_ERRORS | {"ok", "driver_error", "refused"}, rule
        assert status == "ok" or rule.get("by") != "100us", rule


def most_keys_at_a_peer(qedsim, capture):
    """A key takes room from its announcement until DELETE RKEY has been answered."""
    tables, table_of, most = defaultdict(lambda: {"first contact"}), {}, 0
    for sender, receiver, qp, kind, rest in re.findall(
            r" (\S+) > (\S+) rc send_only qp=(\w+) .* (llc_\w+_rkey)(.*)",
            qedsim("decode", capture).stdout):
        keys = re.findall(r"key=(\w+)", rest)
        if " reply" not in rest:
            table = tables[sender, qp]
            table_of.update({(sender, key): table for key in keys})
            if kind == "llc_confirm_rkey":
                table.add(keys[0])
                most = max(most, len(table))
        elif kind == "llc_delete_rkey":
            for key in keys:
                table = table_of[receiver, key]
                table.discard(key if key in table else "first contact")
    return most


@pytest.mark.parametrize("keep, faults", [
    ("1s", []), ("0s", []), ("0s", [ignore("a", "llc_delete_rkey", False)]),
    ("0s", [ignore("a", "llc_delete_rkey", True)])], ids=str)
def test_peer_never_holds_more_than_255_keys_of_a_group(qedsim, keep, faults):
    host = {"smc": {"keep_spare_rmb": keep}}
    scenario = smc(*faults, nics=1, a=host, b=host, connections=250, concurrency=250, bytes=1,
                   buffer="16KiB")
    scenario["workloads"].append({**scenario["workloads"][0], "name": "larger", "after": "load",
                                  "buffer": "32KiB", "connections": 300, "concurrency": 100})
    run = qedsim.run(scenario, "--pcap")
    assert most_keys_at_a_peer(qedsim, run.folder / "a.nic0.pcap") == 255
    assert [counters(run, host)["connections"] for host in "ab"] == [550, 550]
