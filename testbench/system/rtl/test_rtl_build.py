"""From a user's files to a twin: the cache never serves a stale one, and paths stay text."""

import json
import os
import shutil
from pathlib import Path

import pytest
from batch_helpers import HOSTILE, rows_of
from conftest import SLOW, pair
from twins import export

SAYS = '`include "word/word.svh"\ninitial $display("it says %0d", `WORD);\nspeaker i_speaker ();\n'
BUILDING = "building the twin"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def design(qedsim):
    """A block with an include and a module that only the second of two folders has."""
    top = export(qedsim, "qp_context", ("qp_context", "\nendmodule", f"\n{SAYS}endmodule"))
    (qedsim.folder / "first").mkdir()
    put(qedsim.folder / "second/word/word.svh", "`define WORD 1\n")
    put(qedsim.folder / "second/speaker.sv", "module speaker; endmodule\n")
    return pair(size=100, top={"rtl": {"qp_context": {
        "files": [str(top)], "include_dirs": ["first", "second"]}}})


def test_whatever_changes_the_design_is_built(qedsim):
    scenario = design(qedsim)
    assert "it says 1" in qedsim.run(scenario).stderr
    assert BUILDING not in qedsim.run(scenario).stderr

    for name in ("first/word/word.svh", "first/speaker.sv", "first/speaker.v", "second/speaker.v",
                 "first/qed_fifo.sv"):
        earlier = put(qedsim.folder / name, "this is not Verilog\n")
        assert str(earlier) in qedsim.run(scenario, status=2).stderr
        earlier.unlink()
    assert BUILDING not in qedsim.run(scenario).stderr

    word = qedsim.folder / "second/word/word.svh"
    before = word.stat()
    word.write_text("`define WORD 2\n")
    os.utime(word, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "it says 2" in qedsim.run(scenario).stderr
    word.unlink()
    assert "word.svh" in qedsim.run(scenario, status=2).stderr


def test_a_sweep_keeps_no_verdict_from_before_an_edit_of_an_unnamed_file(qedsim):
    words = "sweep", qedsim.write(design(qedsim)), "--seeds", 2, "--out", "grid"
    assert qedsim(*words).returncode == 0
    assert "2 of 2 runs are done already" in qedsim(*words).stdout
    put(qedsim.folder / "second/speaker.sv", "module speaker; final $error; endmodule\n")
    assert qedsim(*words).returncode == 1
    assert [row["status"] for row in rows_of(qedsim.folder / "grid")] == ["failed"] * 2


def test_a_damaged_object_or_another_verilator_means_a_new_build(qedsim, monkeypatch):
    version = put(qedsim.folder / "version", "Verilator 5.1\n")
    put(qedsim.folder / "bin/verilator", f'#!/bin/sh\n[ "$1" != -V ] || exec cat {version}\n'
        f'exec {shutil.which("verilator")} "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"bin:{os.environ['PATH']}")
    monkeypatch.setenv("QEDSIM_CACHE", "cache")

    def builds():
        return BUILDING in qedsim.run("one-write", "--rtl", "qp_context").stderr

    assert builds() and not builds()
    [twin] = qedsim.folder.glob("cache/*/*.so")
    os.truncate(twin, 5000)
    assert builds()
    version.write_text("Verilator 5.2\n")
    assert builds()
    assert not list(qedsim.folder.glob("cache/scratch*"))


# It compiles Verilator's runtime twice.
test_a_damaged_object_or_another_verilator_means_a_new_build.__test__ = SLOW

TEXT = "+a -b $HOME ${HOME} $(HOME) ; # ' %d \\ // /* é"
SHOWS = """parameter string Text = "", parameter longint Big = 0, Low = 0, Bit31 = 0,
  parameter int unsigned Entries"""
CHECKS = """
`include "word.svh"
initial $display("[%s] %0d %0d %0d %0d", Text, Big, Low, Bit31, `WORD);
final $error("the end");
endmodule"""


def test_paths_and_parameters_stay_text(qedsim, monkeypatch):
    odd = f"-{HOSTILE} $HOME ${{HOME}} #%d\\\n+x"
    home = qedsim.folder / odd
    export(qedsim, "qp_context", ("qp_context", "parameter int unsigned Entries", SHOWS),
           ("qp_context", "\nendmodule", CHECKS))
    (qedsim.folder / "mine").rename(home)
    top = (home / "qed_qp_context.sv").rename(home / f"{odd}.sv")
    word = put(home / f"+{odd}/word.svh", "`define WORD 4\n")
    cache = Path(os.environ.get("QEDSIM_CACHE", qedsim.folder / "cache"))
    cache.mkdir(exist_ok=True)
    (home / "cache").symlink_to(cache)
    monkeypatch.setenv("QEDSIM_CACHE", f"{odd}/cache")

    scenario = pair(size=100, top={"rtl": {"qp_context": {
        "include_dirs": [f"{odd}/+{odd}"], "hosts": "a", "parameters": {
            "Text": f'"{TEXT}"', "Big": 5 * 10**9, "Low": -5 * 10**9, "Bit31": "0x80000000"}}}})
    options = "--rtl", f"qp_context={odd}/{top.name}"
    run = qedsim.run(scenario, *options, status=1)
    assert f"[{TEXT}] 5000000000 -5000000000 2147483648 4" in run.stderr
    assert f"in a final block: {top}:" in run.results["failures"][0]
    assert str(top) in json.loads((run.folder / "run.json").read_text())["inputs"]
    assert qedsim.run(run.folder / "scenario.yaml", status=1).results == run.results

    word.write_text("this is not Verilog\n")
    assert f"{word}:1" in qedsim.run(scenario, *options, status=2).stderr
    assert not list(qedsim.folder.rglob("pwned")) and not list(cache.rglob("pwned"))


def test_a_path_that_climbs_out_of_a_link_leads_where_the_system_says(qedsim):
    (qedsim.folder / "real/inner").mkdir(parents=True)
    (qedsim.folder / "mine/link").parent.mkdir()
    (qedsim.folder / "mine/link").symlink_to("../real/inner")
    export(qedsim, "qp_context")
    meant = put(qedsim.folder / "real/qed_qp_context.sv", "this is not Verilog\n")
    run = qedsim.run("hello", "--rtl", "qp_context=mine/link/../qed_qp_context.sv", status=2)
    assert f"{meant}:1" in run.stderr


@pytest.mark.parametrize("keys, words", [
    ({"parameters": {"Name": '"a"b"'}}, "between two double quotes"),
    ({"parameters": {"Name": '"a\nb"'}}, "no line break"),
    ({"parameters": {"Wide": "0x1" + "0" * 16}}, "needs a width"),
    ({"plusargs": ["+verilator+error+limit+9"]}, "an option of Verilator's runtime"),
    ({"plusargs": ["verbose"]}, "'plusargs' has no effect on our twin"),
    ({"optional": True}, "'optional' has no effect on our twin"),
    ({"initial": "ones"}, "random")])
def test_what_would_not_reach_the_block_is_refused(qedsim, keys, words):
    assert words in qedsim.run(pair(top={"rtl": {"cnq": keys}}), status=2).stderr


def test_an_edited_top_module_in_include_dirs_is_the_one_built(qedsim):
    top = export(qedsim, "qp_context")
    top.write_text("this is not Verilog\n")
    scenario = pair(size=100, top={"rtl": {"qp_context": {"include_dirs": ["mine"]}}})
    assert f"{top}:1" in qedsim.run(scenario, status=2).stderr


def test_a_second_file_for_a_block_does_not_replace_the_first(qedsim):
    top = export(qedsim, "qp_context")
    run = qedsim.run("hello", "--rtl", f"qp_context={top}", "--rtl", f"qp_context={top}", status=2)
    assert "'qp_context' has a file already" in run.stderr
