"""Input as people, editors and spreadsheets save it."""

import json

import jsonschema
import pytest
import yaml
from conftest import ROOT, pair
from test_flows import drawn, flows_of, listed
from test_input import GOOD

SCENARIOS = {
    "bom": b"\xef\xbb\xbf" + GOOD.encode(),
    "crlf": GOOD.replace("\n", "\r\n").encode(),
    "utf-16": GOOD.encode("utf-16"),
    "utf-16-be-unmarked": GOOD.encode("utf-16-be"),
    "windows-1252": ("# déjà\n" + GOOD).encode("cp1252"),
    "trailing": GOOD.replace("\n", " \t\n\t\n").encode(),
    "no-break-spaces": GOOD.replace(" ", "\u00a0").encode(),
    "case": GOOD.replace("4KiB", "4 kib  ").replace("verbs", "Verbs").encode(),
    "merge": ("x-host: &h {page_size: 4096}\n" + GOOD.replace("{name", "{<<: *h, name")).encode(),
    "markers": f"%YAML 1.2\n---\n{GOOD}...\n".encode(),
    "json": json.dumps({"$schema": "\U0001f600", **yaml.safe_load(GOOD)}, indent="\t").encode(),
    "json-dense": json.dumps(yaml.safe_load(GOOD), separators=(",", ":")).encode(),
}


@pytest.mark.parametrize("form", SCENARIOS)
def test_scenario_gives_the_same_run(qedsim, form):
    other = qedsim.folder / "déjà vu.yaml"
    other.write_bytes(SCENARIOS[form])
    assert qedsim.run(other).outputs() == qedsim.run(qedsim.write(GOOD)).outputs()


@pytest.mark.parametrize("text", ["null", "a: b # c", " x ", "- x", "", "\"\\\n\t\x01\x7f\x85\xa0",
                                  "é\u2028\ufeff\U0001f600"])
def test_any_description_comes_back_from_the_resolved_scenario(qedsim, text):
    run = qedsim.run(pair(size=1, top={"description": text}))
    assert yaml.safe_load((run.folder / "scenario.yaml").read_text())["description"] == text
    assert qedsim.run(run.folder / "scenario.yaml").outputs() == run.outputs()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-32"])
def test_one_accent_in_english_prose_is_read_as_it_was_meant(qedsim, encoding):
    prose = "# This is the test of the thing that is at the other end of the link.\n" * 9
    path = qedsim.folder / "prose.yaml"
    path.write_bytes((prose + GOOD + "description: café\n").encode(encoding))
    stored = qedsim.run(path).folder / "scenario.yaml"
    assert yaml.safe_load(stored.read_text())["description"] == "café"


FLOW_LISTS = {
    "plain": "2\n0 1 3 100 2000 0.001\nh2 h0 0 100 5 0.002\n",
    "no-count": "# mine\n\n0\t1\t3\t100\t2000\t0.001\nh2\th0\t0\t100\t5\t0.002 // last",
    "csv": 'src,dst,prio,dst port,size,start\r\n"0","1",3,100,2 KB,1 MS\r\nh2, h0,0,1,5, 2ms,\r\n',
    "wider": ",dstHost,srcHost,tc,port,note,bytes,time\n0,1,0,3,1,a b,2000,1000 \u03bcs\n"
             "1,h0,h2,0,1,,5,0.002\n",
    "excel": "sep=;\nFlows of May 2026;;\n2;;;;;\n;;;;;\n0;1;3;100;2000;0.001\nh2;h0;0;100;5;2E-03",
    "floats": "0 1 3 100 2000.0 0.001\nh2 h0 0 100 5.0 0.002\n",
    "units": "0 1 3 100 2 KB 1 ms\nh2 h0 0 100 5 B 0.002 s\n",
    "reordered": "start_time bytes from to port priority\n.001 2000 0 1 1 3\n.002 5 h2 h0 1 0\n",
}


@pytest.mark.parametrize("form, encoding", [(form, "utf-8") for form in FLOW_LISTS]
                         + [("no-count", "utf-16"), ("csv", "utf-8-sig")])
def test_flow_list_gives_the_same_flows(qedsim, form, encoding):
    scenario = listed(qedsim, "")
    (qedsim.folder / "flows.txt").write_bytes(FLOW_LISTS[form].encode(encoding))
    flows = flows_of(qedsim.run(scenario))
    assert [(f["from"], f["to"], f["bytes"], f["start_ns"]) for f in flows] \
        == [("h0", "h1", "2000", "1000000"), ("h2", "h0", "5", "2000000")]


@pytest.mark.parametrize("text", ["Flow size (bytes)\tCDF (%)\n0\t0\n1000\t50 %\n9000\t100%\n",
                                  "cdf;size\n0;0\n0.5;1 KB\n1;9 KB\n"])
def test_distribution_gives_the_same_flows(qedsim, text):
    assert flows_of(qedsim.run(drawn(qedsim, text, duration="10us"))) \
        == flows_of(qedsim.run(drawn(qedsim, duration="10us")))


@pytest.mark.parametrize("text, message", [
    ("0;0\n1000;0,5\n9000;1", ":2:6: '0,5' has a comma"),
    ("0\t0\n1000\t0,5\n9000\t1", ":2:6: '0,5' has a comma"),
    ("0 0\n1,000 50\n9000 100", ":2:1: '1,000' has a comma"),
    ("0,0\n1000,0,5\n9000,1", ":2:8: expected 'SIZE PERCENT', but the line has 3 words; a comma"),
    ("size_kb,cdf\n0,0\n9,1", ":1:1: a unit in a heading is not read"),
    ("size (packets) cdf\n0 0\n9 1", ":1:1: a unit in a heading is not read"),
    ("size;cdf\n1.000;50\n10.000;100", ":2:1: '1.000' has a point"),
    ("1000,50%\n2000,100", ":2:6: write % after all"),
    ("size,cdf\n", ":2:1: the file ends where"),
    ("PK\x03\x04", ":1:1: this is a zip file or a workbook"),
])
def test_ambiguous_distribution_is_refused(qedsim, text, message):
    assert "sizes.txt" + message in qedsim.run(drawn(qedsim, text), status=2).stderr


@pytest.mark.parametrize("text, message", [
    ("src,dst,x,size,port,start\n0,1,3,2000,100,0", ":1:1: the columns are in another order"),
    ("from,to,prio,port,sizeKB,start\n0,1,3,100,2,1", ":1:1: a unit in a heading"),
    ("from,to,prio,port,size,start,end time\n0,1,3,1,2,1,2", ":1:1: 'start' and 'end time' name"),
    ("from,to,prio,port,size,start\nh0,h1,,,2000,\n0,1,3,1,2,1", ":2:7: an empty cell"),
    ("0,1,3,,2,000,0", ":1:7: an empty cell"),
    ("h0 h1 2000\n0 1 3 1 2 1", ":1:1: expected 'FROM TO"),
    ("h0,h1,3,100,4000,0,first\n0,1,3,100,2,1", ":1:20: expected 'FROM TO"),
    ("h0 h1 high web big 0\n0 1 3 100 2 1", ":1:7: 'high' is not a number"),
    ("g0 g1 high 100 4000 0\n0 1 3 100 2 1", ":1:1: unknown host 'g0'"),
    ("h0 h1\n0 1 3 100 2 1", ":1:1: expected 'FROM TO"),
    ("g0 g1 3 - 1KB now\n0 1 3 100 2 1", ":1:1: unknown host 'g0'"),
    ("0 1 3 100 4000 0\n0 2 3 1000 2.0 2.0", ":2:12: these look like ns3-rdma's columns"),
    ("1\n0 2 3 100 2.0 9.5", ":2:11: these look like ns3-rdma's columns"),
    ("0 2 3 5000 2 10\n1 2 3 5000 2 10", ":1:12: these look like ns3-rdma's columns"),
])
def test_ambiguous_flow_list_is_refused(qedsim, text, message):
    assert "flows.txt" + message in qedsim.run(listed(qedsim, text), status=2).stderr


@pytest.fixture(scope="module")
def schema():
    published = json.loads((ROOT / "docs/scenario.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(published)
    return jsonschema.Draft202012Validator(published)


def test_published_schema_is_what_the_declarations_give(qedsim):
    assert (ROOT / "docs/scenario.schema.json").read_text() == qedsim("params", "--schema").stdout


def test_schema_takes_the_built_in_scenarios_and_a_resolved_one(qedsim, schema):
    for path in [*(ROOT / "sim/scenario/built_in").glob("*.yaml"),
                 qedsim.run("cm-ece").folder / "scenario.yaml"]:
        schema.validate(yaml.safe_load(path.read_text()))
    schema.validate(pair(op="Write-Imm", inline="Yes"))


@pytest.mark.parametrize("scenario", [
    pair(sise=1), pair(op="wirte"), pair(kind="verb"), pair(depth=0), pair(size="big"),
    pair(buffer="1MB"), pair({"nic": {"pcie": {"lanes": 64}}}), pair(top={"rtl": {"dma": {}}}),
    pair(top={"faults": [{"link": "a", "action": "drop", "by": "1us"}]}),
    {"hosts": [{"name": "a"}]}])
def test_schema_and_reader_both_refuse(qedsim, schema, scenario):
    assert not schema.is_valid(scenario)
    assert qedsim("check", qedsim.write(scenario)).returncode == 2
