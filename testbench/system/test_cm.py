"""Connections made by the CM: on the wire, under faults, and with ECE."""

import pytest
from conftest import ROOT, SLOW, frames, incast, pair, tool
from scapy.layers.inet import IP
from scapy.layers.inet6 import ICMPv6ND_NA, ICMPv6ND_NS, ICMPv6NDOptSrcLLAddr, IPv6
from scapy.layers.l2 import ARP, Ether

MESSAGES = ["cm_req", "cm_rep", "cm_rtu", "cm_dreq", "cm_drep"]
SENDER = {"cm_req": "a", "cm_rep": "b", "cm_rtu": "a", "cm_dreq": "a", "cm_drep": "b",
          "cm_sidr_req": "a", "cm_sidr_rep": "b", "cm_rej": "b", "cm_mra": "b",
          "arp_request": "a", "arp_reply": "b"}
OTHER = {"a": "b", "b": "a"}
TIMEOUT_NS = 4096 << 16


def by_cm(*faults, a=None, b=None, top=None, **load):
    return pair(a, b, {"faults": list(faults), **(top or {})},
                **{"connect": "cm", "size": 3000, **load})


def ending(status, **top):
    return {"expect": [f"workloads.load.status == {status}"], **top}


def conversation(qedsim, run, host="a"):
    words = qedsim("decode", run.folder / f"{host}.nic0.pcap").stdout.split()
    return [word for word in words if word.startswith(("cm_", "arp_", "neighbour_"))]


def cm_fields(capture, attribute, *names):
    options = [word for name in names for word in ("-e", f"infiniband.{name}")]
    return tool("tshark", "-r", capture, "-Y", f"infiniband.mad.attributeid == {attribute}",
                "-T", "fields", *options).split()


def assert_all_closed(run):
    for host in "ab":
        assert run.nic(host)["cm"]["established"] == run.nic(host)["cm"]["closed"]


@pytest.mark.parametrize("nic", [{}, {"ip_version": 6}, {"protocol": "roce-v1"}], ids=str)
def test_tshark_follows_the_whole_exchange(qedsim, nic):
    run = qedsim.run(by_cm(top={"nic": nic}, start_psn=0xabcdef, mtu=2048), "--pcap")
    capture = run.folder / "a.nic0.pcap"
    search = ["neighbour_solicitation", "neighbour_advertisement"]
    assert conversation(qedsim, run) == (search if nic else ["arp_request", "arp_reply"]) + MESSAGES
    assert qedsim("decode", capture).stdout.endswith("0 bad checksums, 0 undecoded\n")
    assert tool("tshark", "-2", "-o", "udp.ignore_ipv6_zero_checksum:TRUE", "-r", capture,
                "-Y", "_ws.malformed || _ws.expert.severity >= warning") == ""

    psn, mtu, protocol, version, qp = (int(field, 0) for field in cm_fields(
        capture, 0x10, "cm.req.startpsn", "cm.req.pppmtu", "cm.req.serviceid.protocol",
        "cm.req.ip_cm.ipv", "cm.req.localqpn"))
    assert (psn, mtu, protocol, version) == (0xabcdef, 4, 6, 6 if nic else 4)
    acknowledged = tool("tshark", "-r", capture, "-Y", "infiniband.aeth", "-T", "fields",
                        "-e", "infiniband.bth.destqp")
    assert int(acknowledged, 0) == qp


def test_neighbour_frames_are_what_scapy_would_send(qedsim):
    a, b = "02:00:00:00:00:01", "02:00:00:00:00:02"
    ours = frames(qedsim.run(by_cm(), "--pcap").folder / "a.nic0.pcap")
    reply = Ether(src=b, dst=a) / ARP(op=2, hwsrc=b, psrc="10.0.0.2", hwdst=a, pdst="10.0.0.1")
    assert ours[1][:42] == bytes(reply)

    run = qedsim.run(by_cm(top={"nic": {"ip_version": 6}}), "--pcap")
    ours = frames(run.folder / "a.nic0.pcap")
    assert ours[0] == bytes(Ether(src=a, dst="33:33:ff:00:00:02") /
                            IPv6(src="fd00::1", dst="ff02::1:ff00:2", hlim=255) /
                            ICMPv6ND_NS(tgt="fd00::2") / ICMPv6NDOptSrcLLAddr(lladdr=a))
    answer = Ether(ours[1])[ICMPv6ND_NA]
    assert (answer.R, answer.S, answer.O, answer.tgt, answer.lladdr) == (0, 1, 1, "fd00::2", b)


def test_decode_shows_what_linux_sent(qedsim):
    def lines(name):
        return qedsim("decode", ROOT / f"traces/linux/{name}.pcap").stdout.splitlines()
    request, reply = lines("roce-ece")[:2]
    assert {"cm_req", "port=7472", "ece_vendor=0xabcdef", "ece_options=0x1234567f"} <= set(
        request.split())
    assert reply.endswith("ece_vendor=0xabcdef ece_options=0x10000003")
    assert lines("roce-ece-rej")[1].endswith("reason=35 vendor_option_not_supported")
    assert {"cm_sidr_rep", "status=ok", "qkey=0x1234567"} <= set(lines("roce-sidr-ud")[1].split())


@pytest.mark.parametrize("load", [
    {"op": "read"}, {"op": "send_inv"}, {"op": "write_imm", "srq": True}, {"op": "flush"},
    {"op": "fetch_add", "size": 8}, {"op": "atomic_write", "size": 8}, {"pattern": "pingpong"},
    {"op": "send", "transport": "ud", "size": 1000},
    {"op": "send", "transport": "ud", "size": 1000, "pattern": "pingpong"}], ids=str)
def test_every_kind_of_flow_runs_over_it(qedsim, load):
    run = qedsim.run(incast(2, **{"connect": "cm", "qps": 3, "count": 5, "size": 3000, **load}))
    assert run.load["messages"] == 30
    assert run.nic("dst")["cm"]["received"] == (6 if "transport" in load else 18)


def mishaps(message):
    where = {"link": SENDER[message], "direction": "tx"}
    yield {**where, "action": "drop"}
    yield {**where, "action": "corrupt"}
    yield {**where, "action": "duplicate"}
    for by in "20us", "400ms", "10s":
        yield {**where, "action": "delay", "by": by}
    if message.startswith("cm_"):
        yield {"host": OTHER[SENDER[message]], "action": "ignore"}


@pytest.mark.parametrize("message", MESSAGES + ["arp_request", "arp_reply", "cm_sidr_req",
                                                "cm_sidr_rep"])
def test_one_mishap_to_any_message_is_made_good(qedsim, message):
    load = {"transport": "ud", "op": "send", "size": 100} if "sidr" in message else {}
    for mishap in mishaps(message):
        run = qedsim.run(by_cm({**mishap, "match": {"type": message}, "nth": 1}, **load))
        assert run.nic("b")["cm"]["established"] == (0 if load else 1), mishap
        assert_all_closed(run)


def test_one_mishap_to_a_rej_or_an_mra_is_made_good(qedsim):
    for mishap in mishaps("cm_rej"):
        run = qedsim.run(by_cm({**mishap, "match": {"type": "cm_rej"}, "nth": 1},
                               b={"cm": {"ece": {"policy": "refuse"}}}, top=ending("rejected")))
        assert run.load["reject_reason"] == 35
    slow = {"host": "b", "ramrod": "create_qp", "action": "delay", "by": "300ms", "nth": 1}
    for mishap in mishaps("cm_mra"):
        rule = {**mishap, "match": {"type": "cm_mra"}, "nth": 1}
        assert_all_closed(qedsim.run(by_cm(slow, rule)))


@pytest.mark.parametrize("message, status", [
    ("arp_request", "address_error"), ("cm_req", "unreachable"), ("cm_rep", "unreachable"),
    ("cm_rtu", "unreachable"), ("cm_dreq", "ok"), ("cm_drep", "ok")])
def test_a_message_that_never_arrives_closes_both_sides(qedsim, message, status):
    rule = {"name": "f", "link": "a", "action": "drop", "match": {"type": message}}
    run = qedsim.run(by_cm(rule, top=ending(status)))
    assert run.results["faults"]["f"]["fired"] >= (1 if message == "cm_drep" else 16)
    assert run.results["sim_time_ns"] // TIMEOUT_NS == 16
    assert_all_closed(run)


@pytest.mark.parametrize("where", [{"link": "a", "action": "drop"},
                                   {"host": "a", "action": "ignore"}], ids=str)
def test_attempt_counts_the_repeats_of_each_message(qedsim, where):
    rule = {"name": "f", **where, "match": {"type": "cm_rep", "attempt": 1}}
    run = qedsim.run(by_cm(rule, qps=3))
    assert run.results["faults"]["f"]["fired"] == 3
    assert run.load["connected_ns"] // TIMEOUT_NS == 1


def test_an_ignored_message_crosses_the_wire(qedsim):
    rule = {"host": "b", "action": "ignore", "match": {"reply": False},
            "after": {"match": {"type": "cm_rtu"}}, "nth": [1, 2]}
    run = qedsim.run(by_cm(rule), "--pcap")
    assert conversation(qedsim, run, "b")[5:] == ["cm_dreq"] * 3 + ["cm_drep"]
    assert run.results["totals"]["drops"] == 0


@pytest.mark.parametrize("rule, words", [
    ({"link": "a"}, "needs host in place of link"), ({}, "host: is required"),
    ({"host": "a", "ramrod": "create_qp"}, "is for messages"),
    ({"host": "a", "match": {"type": "send_only"}}, "no message between drivers"),
    ({"host": "a", "match": {"psn": 0}}, "is about packets")])
def test_ignore_refuses_what_it_cannot_do(qedsim, rule, words):
    assert words in qedsim.run(by_cm({"action": "ignore", **rule}), status=2).stderr


@pytest.mark.parametrize("host", "ab")
def test_a_qp_that_will_not_move_rejects_the_peer(qedsim, host):
    rule = {"host": host, "ramrod": "create_qp", "action": "fail", "nth": 1}
    run = qedsim.run(by_cm(rule), "--pcap", status=1)
    assert run.load["status"] in ("connect_error", "rejected")
    assert "reason=3 no_resources" in qedsim("decode", run.folder / "a.nic0.pcap").stdout


def test_a_full_backlog_costs_retries_and_no_rejects(qedsim):
    run = qedsim.run(by_cm(b={"cm": {"backlog": 2}}, qps=12))
    assert run.nic("b")["cm"]["backlog_drops"] == run.nic("a")["cm"]["retries"] > 0
    assert run.nic("b")["cm"]["rejects"] == 0


@pytest.mark.parametrize("seed", range(50 if SLOW else 3))
def test_many_connections_survive_a_bad_network(qedsim, seed):
    rules = [{"link": "a", "action": "drop", "probability": 0.1, "match": {"type": "ud"}},
             {"link": "b", "action": "duplicate", "probability": 0.2},
             {"link": "b", "action": "delay", "by": "300ms", "probability": 0.1,
              "match": {"type": "ud"}}]
    run = qedsim.run(by_cm(*rules, qps=40), "--seed", seed)
    assert run.nic("a")["cm"]["established"] == 40
    assert_all_closed(run)


@pytest.mark.parametrize("a, b, dcqcn, flush", [
    ({}, {}, 1, 1), ({}, {"dcqcn": False}, 0, 1), ({"flush": False}, {"policy": "strict"}, 1, 0),
    ({}, {"vendor_id": "0x2c9"}, 0, 0), ({"vendor_id": "none"}, {"policy": "refuse"}, 0, 0),
    ({}, {"vendor_id": "none"}, 0, 0), ({"vendor_id": 7}, {"vendor_id": 7}, 1, 1)], ids=str)
def test_what_ece_agrees_on_takes_effect(qedsim, a, b, dcqcn, flush):
    ends = {"a": {"cm": {"ece": a}}, "b": {"cm": {"ece": b}}}
    mark = {"link": "a", "action": "mark", "match": {"type": "rc"}, "optional": True}
    top = {"nic": {"dcqcn": {"enabled": True}}}
    run = qedsim.run(by_cm(mark, **ends, top=top), "--pcap")
    for host in "ab":
        counters = run.nic(host)["cm"]
        assert (counters["ece_dcqcn"], counters["ece_flush"]) == (dcqcn, flush)
    packets = [Ether(data) for data in frames(run.folder / "a.nic0.pcap") if len(data) > 900]
    assert [packet[IP].tos & 3 != 0 for packet in packets] == [bool(dcqcn)] * 3

    qedsim.run(by_cm(**ends, op="flush", top=ending("ok" if flush else "option_not_agreed")))


def test_ece_lies_where_linux_puts_it(qedsim):
    host = {"cm": {"ece": {"vendor_id": "0xabcdef"}}}
    sent = frames(qedsim.run(by_cm(a=host, b=host), "--pcap").folder / "a.nic0.pcap")
    linux = frames(ROOT / "traces/linux/roce-ece.pcap")
    for ours, theirs, places in (sent[2], linux[0], (5, 6, 7)), (sent[3], linux[1], (15, 19, 23)):
        assert [ours[-236 + at] for at in places] == [theirs[-236 + at] for at in places]
        assert ours[-240:-236] == bytes([0, 0, 0, 2])


def test_arp_crosses_a_fat_tree(qedsim):
    run = qedsim.run(incast(15, {"fabric": {"topology": "fat-tree"}}, connect="cm", size=100))
    assert run.nic("dst")["cm"]["neighbour_answers"] == 15


@pytest.mark.parametrize("stop", ["5us", "30us", "45us", "55us", "65us", "80us"])
def test_a_run_may_stop_in_the_middle(qedsim, stop):
    qedsim.run(by_cm(top=ending("timeout", stop=stop), qps=4, size="1MB"))


def test_kernel_modes_give_identical_outputs(qedsim):
    scenario = by_cm({"link": "a", "action": "drop", "match": {"type": "ud"}, "every": 4},
                     {"host": "b", "action": "ignore", "nth": 2}, qps=3,
                     **{host: {"cm": {"response_timeout": "100us"}} for host in "ab"})

    def outputs(*options):
        run = qedsim.run(scenario, "--pcap", "--vcd", "--log", "debug", *options)
        return {**run.outputs(), "log": run.stderr}

    reference = outputs()
    for mode in "shuffle", "no-run-ahead", "every-cycle":
        other = outputs("--kernel", mode)
        assert [file for file in reference if other[file] != reference[file]] == [], mode
