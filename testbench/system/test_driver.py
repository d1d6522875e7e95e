"""A user's own driver, built with a plain compiler command and run as a workload."""

import re

import pytest
from conftest import ROOT, tool

EXAMPLES = ROOT / "docs/examples"
C_FLAGS = "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-shared", "-fPIC", f"-I{ROOT}"
PRELUDE = """
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include "sim/harness/qedsim_driver.h"
"""


def build(qedsim, text, compiler=("cc", *C_FLAGS), name="driver"):
    tool(*compiler, qedsim.write(text, f"{name}.c"), "-o", qedsim.folder / f"{name}.so")


def driver(qedsim, body, before="", **keys):
    """One host, a, whose driver's main function is `body`."""
    build(qedsim, f"""{PRELUDE}{before}
        int qedsim_driver_main(struct qedsim_host* h, int argc, char** argv) {{
          (void)h, (void)argc, (void)argv; {body} return 0; }}""")
    return {"hosts": [{"name": "a"}, {"name": "b"}],
            "workloads": [{"name": "load", "kind": "driver", "host": "a", "library": "driver.so",
                           **keys}]}


def example(qedsim, *edits):
    """The manual's scenario, with each (OLD, NEW) of `edits` made to its driver."""
    text = (EXAMPLES / "greet.c").read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    build(qedsim, text, name="greet")
    return qedsim.write((EXAMPLES / "greet.yaml").read_text())


@pytest.mark.parametrize("nic", ["{}", "{ip_version: 6}", "{protocol: roce-v1}"])
def test_the_example_trades_greetings_and_takes_interrupts(qedsim, nic):
    run = qedsim.run(example(qedsim), "--log", "*.driver=info", "--pcap", "--set", f"nic={nic}")
    for host, peer, name in ("a", "b", "left"), ("b", "a", "right"):
        assert f"{host}.nic0.driver: received 'hello from {peer}'" in run.stderr
        assert f"{host}.nic0.driver: interrupt for the CQ with handle 0xc0ffee" in run.stderr
        result = run.results["workloads"][name]
        assert (result["exit_code"], result["messages"], result["bytes"]) == (0, 1, 13)
    assert qedsim("decode", run.folder / "a.nic0.pcap").stdout.count("send_only") == 2


def test_the_example_repeats_exactly_under_faults(qedsim):
    options = ("--pcap", "--log", "debug", "--set", "faults=[{link: a, action: drop, nth: 1}]")
    first = qedsim.run(example(qedsim), *options)
    assert first.results["totals"]["retransmits"] == 2
    for mode in "shuffle", "no-run-ahead", "every-cycle":
        again = qedsim.run(first.folder / "scenario.yaml", *options, "--kernel", mode)
        assert (again.outputs(), again.stderr) == (first.outputs(), first.stderr)


def test_the_program_supplies_every_public_function(qedsim):
    headers = [*(ROOT / "firmware/ecore").glob("ecore_*api.h"),
               ROOT / "sim/harness/qedsim_driver.h"]
    includes = "".join(f'#include "{header}"\n' for header in headers)
    declarations = tool("cc", "-E", "-P", f"-I{ROOT}", qedsim.write(includes, "all.c"))
    names = set(re.findall(r"\b((?:ecore|qedsim)_\w+)\(", declarations))
    assert {"ecore_rdma_query_qp", "qedsim_read32"} < names
    table = ", ".join(f"(void (*)(void)){name}" for name in sorted(names))
    qedsim.run(driver(qedsim, "", f"{includes}void (*all[])(void) = {{{table}}};"))


def test_the_host_is_as_the_scenario_says(qedsim):
    scenario = driver(qedsim, """
        struct qedsim_port port = qedsim_get_port(h);
        assert(argc == 3 && !strcmp(argv[0], "load") && !strcmp(argv[2], "b c") && !argv[3]);
        assert(port.mtu == 4200 && port.mac[5] == 1 && port.gid.ipv4_addr == 0x0a000001);
        assert(qedsim_now_ns(h) == 7000 && qedsim_read32(h, 0x200000) == 0x16441077);
        struct qedsim_memory m = qedsim_alloc_pages(h, 8192, 12);
        assert(qedsim_bus_address(h, (char*)m.cpu + 4095) == m.bus + 4095);
        assert(qedsim_bus_address(h, (char*)m.cpu + 4096) != m.bus + 4096);
        u64 before = qedsim_now_ns(h);
        assert(!qedsim_wait_dma(h, m.cpu, 500) && qedsim_now_ns(h) == before + 500);
        assert(!qedsim_lookup(h, "b", "x", NULL, 0, 0) && !qedsim_alloc_coherent(h, ~0ull).cpu);
        qedsim_free(h, m.cpu);""", args=[1, "b c"], start="7us")
    run = qedsim.run(scenario, "--set", "fabric.link.mtu=4200")
    # The verbs driver on b has sent PF_START and FUNC_INIT.
    assert (run.nic("a")["slow_path"]["ramrods"], run.nic("b")["slow_path"]["ramrods"]) == (0, 2)


def test_threads_take_turns_and_end_with_the_driver(qedsim):
    qedsim.run(driver(qedsim, """
        qedsim_spawn(h, tick, h);
        qedsim_sleep_ns(h, 1050);
        assert(ticks == 10);""", """
        static int ticks;
        static void tick(void* h) { for (;;) { qedsim_sleep_ns(h, 100); ++ticks; } }"""))


def test_members_of_a_group_share_no_statics(qedsim):
    scenario = driver(qedsim, "static int runs; assert(++runs == 1); qedsim_count_message(h, 5);")
    assert qedsim.run(scenario, "--set", "hosts.a.count=3").load["bytes"] == 15


def test_a_background_driver_is_ended_as_ok(qedsim):
    scenario = driver(qedsim, "qedsim_alloc_coherent(h, 1); for (;;) qedsim_sleep_ns(h, 1000);",
                      background=True)
    scenario["hosts"].append({"name": "c"})
    scenario["workloads"].append({"kind": "verbs", "from": "b", "to": "c"})
    assert qedsim.run(scenario).load["status"] == "ok"


@pytest.mark.parametrize("body, status, exit_code, words", [
    ("return 7;", "exited", 7, "ended with 7"),
    ("exit(3);", "exited", 3, "ended with 3"),
    ("assert(argc == 9);", "crashed", None, "Aborted"),
    ("*(volatile int*)8 = 1;", "crashed", None, "Segmentation fault"),
    ("return qedsim_driver_main(h, argc + 1, argv) + 1;", "crashed", None,
     "Segmentation fault"),
    ("for (;;) {}", "hung", None, "call qedsim_wait_dma"),
    ("while (qedsim_now_ns(h) == 0) {}", "hung", None, "100ms of CPU"),
    ("qedsim_free(h, &argc);", "driver_error", None, "qedsim_free: the pointer is in no memory"),
    ("qedsim_wait_interrupt(h, 1, 0);", "driver_error", None, "has not been attached"),
    ('for (;;) qedsim_lookup(h, "b", "qp", NULL, 0, QEDSIM_FOREVER);', "stalled", None,
     "a.nic0.driver waits for host 'b' to publish 'qp'"),
    ("for (;;) qedsim_sleep_ns(h, 1000000000);", "timeout", None, "waits for the end of a sleep"),
])
def test_each_bad_ending_has_its_status(qedsim, body, status, exit_code, words):
    before = '#pragma GCC diagnostic ignored "-Winfinite-recursion"\n'
    run = qedsim.run(driver(qedsim, body, before, spin_limit="100ms"), status=1)
    assert (run.load["status"], run.load["exit_code"]) == (status, exit_code)
    assert words in run.stderr


def test_a_cpp_driver_may_throw(qedsim):
    scenario = driver(qedsim, "")
    build(qedsim, PRELUDE + "int qedsim_driver_main(qedsim_host*, int, char**) { throw 1; }",
          ("c++", "-xc++", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{ROOT}"))
    assert qedsim.run(scenario, status=1).load["status"] == "crashed"


def test_a_driver_that_only_ever_calls_ecore_is_dropped_at_the_stop(qedsim):
    scenario = example(qedsim, ('meet(peer_name, "done");', """
        for (struct ecore_rdma_query_qp_out_params out;;) ecore_rdma_query_qp(nic, qp, &out);"""))
    run = qedsim.run(scenario, "--set", "stop=300us", status=1)
    assert run.results["workloads"]["left"]["status"] == "timeout"


def test_a_driver_sees_a_failed_ramrod(qedsim):
    fault = "faults=[{host: b, ramrod: create_cq, action: fail}]"
    run = qedsim.run(example(qedsim), "--set", fault, status=1)
    assert "b.nic0.driver: failed: (ecore_rdma_create_cq(" in run.stderr
    assert run.results["workloads"]["right"]["status"] == "exited"


@pytest.mark.parametrize("edit, checker, words", [
    (("ecore_rdma_free_pd(nic, pd);\n  ecore_rdma_remove_user(nic, user.dpi);\n"
      "  CALL(ecore_rdma_stop(nic));", ""), "leaks", "never given back: 1 x PD, 1 x DPI"),
    (("size_t i = 0", "size_t i = 1"), "leaks", "never given back: 1 x coherent memory"),
    (("*(u64*)pbl.cpu = page.bus;", "*(u64*)pbl.cpu = page.bus + (page.cpu == buffer.cpu) * 4096;"),
     "dma", "where there is no memory"),
])
def test_checkers_fail_a_faulty_driver(qedsim, edit, checker, words):
    run = qedsim.run(example(qedsim, edit), status=1)
    assert any(run.results["hosts"][host]["checkers"][checker]["violations"] for host in "ab")
    assert any(words in failure for failure in run.results["failures"])


@pytest.mark.parametrize("text, options, cause", [
    (None, ["workloads.load.library=absent.so"], "absent.so"),
    (None, ["workloads.load.library=s.yaml"], "cannot load it"),
    (None, ["workloads.load.library="], "library: is required"),
    (None, ["workloads.load.host=c"], "unknown host 'c'"),
    ("int other;", [], "has no qedsim_driver_main"),
    ("int absent(void); int qedsim_driver_main(void) { return absent(); }", [],
     "undefined symbol: absent"),
])
def test_a_library_that_cannot_run_is_bad_input(qedsim, text, options, cause):
    scenario = driver(qedsim, "")
    if text:
        build(qedsim, text)
    run = qedsim.run(scenario, *[word for key in options for word in ("--set", key)], status=2)
    assert cause in run.stderr and not run.folder.exists()


@pytest.mark.parametrize("other, cause", [
    ({"kind": "verbs", "from": "b", "to": "a"}, "another workload needs the verbs driver"),
    ({"kind": "driver", "host": "a", "library": "driver.so"}, "has a driver already")])
def test_a_host_has_one_driver(qedsim, other, cause):
    scenario = driver(qedsim, "")
    scenario["workloads"].append(other)
    assert cause in qedsim.run(scenario, status=2).stderr
