"""SMC-R, from the scenario file to the bytes that arrive."""

import json
import re
from collections import Counter

import pytest
from conftest import ROOT, SLOW, pair, tool

LLC_TYPES = {"llc_confirm_link": 1, "llc_add_link": 2, "llc_add_link_cont": 3,
             "llc_delete_link": 4, "llc_confirm_rkey": 6, "llc_test_link": 7,
             "llc_confirm_rkey_cont": 8, "llc_delete_rkey": 9}
CLEAN_ERRORS = {"links_lost", "handshake_timeout", "unreachable", "reset", "fallback"}


def smc(*faults, nics=2, a=None, b=None, top=None, **load):
    return pair({"nics": nics, **(a or {})}, {"nics": nics, **(b or {})},
                {"faults": list(faults), **(top or {})}, kind="smc", **load)


def copying(source, *faults, **keys):
    return smc(*faults, source_file=str(source), sink_file="@flow@", **keys)


def arrived(run, number=0):
    return (run.folder / f"a-b-{number}").read_bytes()


def counters(run, host):
    return run.results["hosts"][host]["smc"]


def down(link, at, **keys):
    return {"link": link, "action": "down", "at": at, **keys}


def ignore(host, kind, reply=None, **keys):
    match = {"type": kind} if reply is None else {"type": kind, "reply": reply}
    return {"host": host, "action": "ignore", "match": match, **keys}


def messages(qedsim, capture):
    """The time in nanoseconds, the type and the rest of the line, of each SMC-R message."""
    lines = qedsim("decode", capture).stdout
    assert lines.endswith(" 0 bad checksums, 0 undecoded\n")
    return [(int(seconds + nanoseconds), kind, rest) for seconds, nanoseconds, kind, rest in
            re.findall(r"^\d+ (\d+)\.(\d+) .* (llc_\w+|clc_\w+|cdc)\b(.*)", lines, re.M)]


def finished(qedsim, scenario):
    """A run that may fail, but only by its workload's status."""
    qedsim.runs += 1
    process = qedsim("run", qedsim.write(scenario), "--out", qedsim.folder / "out")
    results = json.loads((qedsim.folder / "out/results.json").read_text())
    status = results["workloads"]["load"]["status"]
    assert results["stall"]["reason"] is None, process.stdout + process.stderr
    assert results["failures"] == ([] if status == "ok" else [f"workload load ended with {status}"])
    return status, (qedsim.folder / "out/a-b-0").read_bytes()


@pytest.mark.parametrize("keys", [
    {"nics": 1}, {"size": 1001, "buffer": 1}, {"pattern": "pingpong", "size": 40_000, "buffer": 1},
    {"a": {"nics": 1}, "mtu": 4096}, {"top": {"nic": {"ip_version": 6}}},
    {"top": {"nic": {"protocol": "roce-v1"}}}, {"a": {"vlan": 5}, "b": {"vlan": 5}},
    {"top": {"fabric": {"topology": "leaf-spine"}}, "connections": 5, "concurrency": 2},
], ids=str)
def test_file_crosses(qedsim, keys):
    source = qedsim.random_file(100_003)
    run = qedsim.run(copying(source, **keys))
    assert arrived(run, keys.get("connections", 1) - 1) == source.read_bytes()
    assert (run.load["fallback_reason"], run.load["failovers"]) == ("none", 0)
    assert run.results["totals"]["data_packets"] > 100_003 // 4096
    assert run.results["totals"]["drops"] == 0


def test_empty_file_crosses(qedsim):
    assert arrived(qedsim.run(copying(qedsim.random_file(0)))) == b""


def test_file_crosses_a_lossy_fabric(qedsim):
    source = qedsim.random_file(300_000)
    faults = [{"link": "a", "action": action, "probability": 0.02}
              for action in ("drop", "duplicate", "corrupt")]
    run = qedsim.run(copying(source, *faults, connections=3, buffer="32KiB", ack_timeout="1ms"))
    assert {arrived(run, number) for number in range(3)} == {source.read_bytes()}


def test_background_stream_is_wound_down(qedsim):
    scenario = smc(background=True, size="8KiB", connections=3, concurrency=2)
    scenario["workloads"].append({"name": "back", "kind": "smc", "from": "b", "to": "a",
                                  "bytes": "200KB", "start": "300us"})
    assert qedsim.run(scenario).load["bytes"] > 200_000


def test_built_in_scenarios_show_tshark_every_message(qedsim):
    ours, theirs = Counter(), Counter()
    for name, *changes in (["smc-stream", "workloads.stream.bytes=8MiB", "expect=[]"],
                           ["smc-four-links", "workloads.streams.bytes=1KiB", "expect=[]"],
                           ["smc-fallback", "workloads.declined.bytes=1", "expect=[]"]):
        run = qedsim.run(name, "--pcap", *(f"--set={change}" for change in changes))
        merged = run.folder / "merged.pcap"
        tool("mergecap", "-s", 256, "-w", merged, *run.folder.glob("client.*.pcap"))
        for capture in run.folder.glob("client.*.pcap"):
            ours.update(kind for _, kind, _ in messages(qedsim, capture))
        rows = tool("tshark", "-r", merged, "-Y", "smc", "-T", "fields", "-e", "smc.clc_msg",
                    "-e", "smc.llc_msg", "-e", "_ws.malformed")
        theirs.update(rows.splitlines())

    clc_types = ["clc_proposal", "clc_accept", "clc_confirm", "clc_decline"]
    assert theirs == {**{f"{code}\t\t": ours[kind] for code, kind in enumerate(clc_types, 1)},
                      **{f"\t{code:#04x}\t": ours[kind]
                         for kind, code in {**LLC_TYPES, "cdc": 0xfe}.items()}}


@pytest.mark.parametrize("version", [1, 2])
def test_decode_names_every_send_in_linuxs_captures(qedsim, version):
    capture = ROOT / f"traces/linux/smcr-v{version}-two-links.pcap"
    kinds = [kind for _, kind, _ in messages(qedsim, capture)]
    sends = tool("tshark", "-r", capture, "-Y", "infiniband.bth.opcode == 4").splitlines()
    assert len(kinds) == len(sends) + 4 * 3  # Four connections, with three CLC messages each.


@pytest.mark.parametrize("link, topology", [
    (link, topology) for link in ("a.nic0", "b.nic0", "a.nic1", "b.nic1")
    for topology in ("star", "direct")] if SLOW else [(None, None)])
def test_link_may_fail_at_any_instant(qedsim, link, topology):
    source = qedsim.random_file(150_000)

    def scenario(shape, *faults):
        return copying(source, *faults, size=7000, buffer="32KiB",
                       top={"fabric": {"topology": shape}})

    spans = {}
    for shape in "star", "direct":
        calm = qedsim.run(scenario(shape), "--pcap")
        confirmed = next(time for time, kind, rest in messages(qedsim, calm.folder / "a.nic1.pcap")
                         if kind == "llc_confirm_link")
        spans[shape] = confirmed, calm.results["sim_time_ns"]

    outcomes = Counter()
    for step in range(200):
        shape = topology or ("star", "direct")[step // 4 % 2]
        confirmed, end = spans[shape]
        at = end * step // 200
        fault = down(link or ("a.nic0", "b.nic0", "a.nic0", "b.nic1")[step % 4], f"{at}ns",
                     optional=True)
        status, copy = finished(qedsim, scenario(shape, fault))
        outcomes[status] += 1
        assert status == "ok" or (status in CLEAN_ERRORS and at < confirmed), (shape, fault)
        assert copy == source.read_bytes()[:None if status == "ok" else len(copy)], (shape, fault)
    assert outcomes["ok"] >= 50


def test_connections_survive_links_that_fail_and_return_by_turns(qedsim):
    source = qedsim.random_file(1_000_000)
    faults = [down(link, f"{400 + 400 * turn}us", **{"for": "150us"})
              for turn, link in enumerate(["a.nic0", "b.nic1", "b.nic0", "a.nic1"])]
    run = qedsim.run(copying(source, *faults, connections=3, pattern="pingpong", size=6000,
                             buffer=1, start="300us"))
    assert {arrived(run, number) for number in range(3)} == {source.read_bytes()}
    assert run.load["failovers"] >= 4
    assert [counters(run, host)["links"] for host in "ab"] == [2 + 4 * 2] * 2


def test_link_may_fail_while_connections_are_being_made(qedsim):
    for at in range(300, 400, 1 if SLOW else 5):
        run = qedsim.run(smc(down("a.nic1", f"{at}us", **{"for": "80us"}), connections=40,
                             concurrency=4, bytes=3000, buffer=1, start="290us"))
        assert (run.load["bytes"], counters(run, "a")["link_groups"]) == (40 * 3000, 1)


@pytest.mark.parametrize("outage", range(15, 100, 15))
def test_cable_that_returns_at_once_has_its_link_back_in_time(qedsim, outage):
    qedsim.run(smc(down("a.nic0", "300us", **{"for": f"{outage}us"}), down("a.nic1", "600us"),
                   bytes="5MB", start="250us", top={"fabric": {"topology": "direct"}}))


def test_link_that_fails_unseen_is_found_by_its_retries(qedsim):
    fault = {"link": "a.nic0", "action": "drop", "at": "300us"}
    run = qedsim.run(smc(fault, bytes="2MiB", start="250us", ack_timeout="1ms"))
    assert run.load["failovers"] == 1


def test_s6_receiver_that_missed_a_message_resets_at_the_failover(qedsim):
    qedsim.run(smc(ignore("b", "cdc", at="300us", **{"for": "100us"}), down("a.nic0", "390us"),
                   start="250us", bytes="4MiB",
                   top={"expect": ["workloads.load.status == reset"]}))


@pytest.mark.parametrize("host", "ab")
def test_application_gets_an_error_with_both_links_down(qedsim, host):
    source = qedsim.random_file(2_000_000)
    status, copy = finished(qedsim, copying(source, down(host, "300us"), start="250us"))
    assert status == "links_lost"
    assert 0 < len(copy) < 2_000_000 and source.read_bytes().startswith(copy)


@pytest.mark.parametrize("host, support, reason", [
    ("b", "decline", "no_device"), ("a", "decline", "no_device"),
    ("b", "none", "peer_no_smc"), ("a", "none", "no_smc")])
def test_file_crosses_by_tcp_if_that_is_allowed(qedsim, host, support, reason):
    source = qedsim.random_file(100_003)
    keys = {host: {"smc": {"support": support}}}
    run = qedsim.run(copying(source, fallback="allow", **keys))
    assert arrived(run) == source.read_bytes()
    assert (run.load["fallback_reason"], run.load["fallbacks"]) == (reason, 1)
    assert counters(run, "a")["link_groups"] == 0
    assert qedsim.run(copying(source, **keys), status=1).load["status"] == "fallback"


def test_stream_stays_on_tcp_where_only_roce_is_blocked(qedsim):
    fault = {"link": "a", "action": "drop", "match": {"type": "rc"}}
    run = qedsim.run(smc(fault, fallback="allow", bytes="10KB"))
    assert run.load["fallback_reason"] == "confirm_link_timeout"


def llc_cases():
    for kind in LLC_TYPES:
        only_servers_ask = kind in ("llc_confirm_link", "llc_add_link_cont", "llc_add_link")
        for host, reply in [("a", False), ("b", True), ("b", False), ("a", True)]:
            if (host == "b") != reply and (only_servers_ask or (kind, reply) == (
                    "llc_delete_link", True)):
                continue
            for choice in {"nth": 1}, {"nth": 2}, {}:
                yield pytest.param(ignore(host, kind, reply, **choice),
                                   id=f"{kind}-{host}-{'reply' if reply else 'request'}-{choice}")


@pytest.mark.parametrize("fault", llc_cases())
def test_any_llc_message_may_be_ignored(qedsim, fault):
    """It has four links, two of which fail, and they are tested while the streams wait."""
    source = qedsim.random_file(20_000)
    testing = {"smc": {"test_link_after": "7s", "keep_spare_rmb": "0s"}}
    scenario = copying(source, fault, down("a.nic2", "25s"), down("a.nic3", "26s"), nics=4,
                       a=testing, b=testing, connections=4, concurrency=3, start="27s",
                       fallback="allow")
    status, copy = finished(qedsim, scenario)
    if status != "ok":
        assert (status, fault["match"]["type"]) == ("links_lost", "llc_test_link")
        assert "nth" not in fault
    assert copy == (source.read_bytes() if status == "ok" else b"")


@pytest.mark.parametrize("host, kind", [("b", "clc_proposal"), ("a", "clc_accept"),
                                        ("b", "clc_confirm")])
@pytest.mark.parametrize("nth", [1, 2])
def test_ignored_clc_message_ends_in_a_clean_error(qedsim, host, kind, nth):
    scenario = copying(qedsim.random_file(20_000), ignore(host, kind, nth=nth), connections=2,
                       concurrency=1)
    assert finished(qedsim, scenario)[0] in ("reset", "handshake_timeout")


def test_waiting_out_five_seconds_takes_no_work(qedsim):
    run = qedsim.run(smc(ignore("a", "llc_confirm_link"), fallback="allow", bytes=1), "--pcap")
    sent = {kind: time for time, kind, _ in messages(qedsim, run.folder / "b.nic0.pcap")}
    assert sent["clc_decline"] - sent["llc_confirm_link"] == pytest.approx(5e9, abs=1e5)
    assert json.loads((run.folder / "run.json").read_text())["cpu_s"] < 1


def test_stream_reaches_four_fifths_of_rdma_write(qedsim):
    write = qedsim.run(pair(op="write", size="1MiB", count=4)).load["goodput_gbps"]
    assert 0.8 * write < qedsim.run(smc(bytes="4MiB", buffer="1MiB")).load["goodput_gbps"] < write


def test_churn_leaks_nothing(qedsim):
    run = qedsim.run("smc-churn")
    client, server = counters(run, "client"), counters(run, "server")
    for own, peer in (client, server), (server, client):
        assert (own["connections"], own["link_groups"], own["resets"]) == (1000, 1, 0)
        assert own["rmbs_made"] + own["rmbs_reused"] == 1000
        assert own["rmbs_made"] == peer["peer_rmbs_learnt"] == peer["peer_rmbs_deleted"]


def test_more_connections_than_a_group_holds_make_another(qedsim):
    run = qedsim.run(smc(connections=260, concurrency=260, bytes=1, buffer=1, nics=1))
    assert (counters(run, "a")["link_groups"], run.load["fallbacks"]) == (2, 0)


def test_kernel_modes_give_identical_outputs(qedsim):
    scenario = smc(down("a.nic0", "250us", **{"for": "60us"}), connections=2, bytes="300KB",
                   buffer=1)
    runs = [qedsim.run(scenario, "--pcap", "--log", "debug", *mode) for mode in (
        [], ["--kernel", "shuffle"], ["--kernel", "no-run-ahead"], ["--kernel", "every-cycle"])]
    assert runs[0].load["failovers"] == 1
    assert all((run.outputs(), run.stderr) == (runs[0].outputs(), runs[0].stderr) for run in runs)


@pytest.mark.parametrize("scenario, cause", [
    (smc(to="a"), "same host"), (smc(nics=17), "1 to 16"),
    (smc(bytes=1, source_file="s.yaml"), "beside source_file"),
    (smc(connections=2, sink_file="copy"), "@flow@"),
    (smc(down("a.nic2", "1us")), "the nearest is 'a.nic0'"),
    (smc(a={"nics": 1}, top={"fabric": {"topology": "direct"}}), "same number of nics"),
    (smc(ignore("a", "llc_add_lnk")), "llc_add_link")])
def test_bad_input_is_refused(qedsim, scenario, cause):
    stderr = qedsim.run(scenario, status=2).stderr
    assert cause in stderr and "s.yaml:1:" in stderr


def test_a_run_may_stop_at_any_point_up_to_the_end_of_its_tear_down(qedsim):
    scenario = qedsim.write(smc(bytes=5000))
    runs = [qedsim("run", scenario, "--set", f"stop={stop}us") for stop in range(20, 260, 8)]
    assert [run.stderr for run in runs if "output is in" not in run.stdout] == []
    statuses = [run.returncode for run in runs]
    assert statuses == sorted(statuses, reverse=True) and set(statuses) == {0, 1}
