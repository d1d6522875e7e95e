"""The SystemVerilog, as other tools see it."""

import re

import pytest
from conftest import ROOT, SLOW, tool
from twins import BLOCKS, SOURCES


@pytest.mark.parametrize("block", BLOCKS)
def test_yosys_synthesises_it_with_no_latch(block):
    # Any latch is inferred by `proc`, and any loop found by `check`.
    steps = f"synth -flatten -noshare -top qed_{block} -run :fine" if SLOW else (
        f"hierarchy -check -top qed_{block}; proc; flatten")
    log = tool("yosys", "-p", f"read_verilog -defer -sv {' '.join(map(str, SOURCES))}; {steps}; "
               "check -assert; select -assert-none t:*latch* t:*LATCH*; stat")
    assert "Latch inferred" not in log
    cells = int(re.findall(r"Number of cells: +(\d+)", log)[-1])
    assert cells > 100


@pytest.mark.parametrize("block", BLOCKS)
def test_systemc_module_and_manual_have_the_twins_pins(block, tmp_path):
    tool("verilator", "--sc", "--Mdir", tmp_path, "--prefix", "V", f"-I{ROOT}/rtl",
         ROOT / f"rtl/qed_{block}.sv")
    verilated = set(re.findall(r"sc_(in|out)<(.+?) ?> &(\w+);", (tmp_path / "V.h").read_text()))

    def type_of(width):
        return ("bool" if width == 1 else "uint32_t" if width <= 32 else
                "uint64_t" if width <= 64 else f"sc_bv<{width}>")

    own = (ROOT / "rtl/pins/modules.h").read_text().split(f'"{block}"')[1].split("\n};")[0]
    pins = re.findall(r"(In|Out)<(\d+)> (\w+)\{this, \"\3\"\}", own)
    shared = {("in", "bool", "clk_i"), ("in", "bool", "rst_ni"), ("in", "uint64_t", "now_i"),
              ("out", "bool", "idle_o"), ("out", "uint64_t", "deadline_o")}
    assert shared | {(way.lower(), type_of(int(width)), name)
                     for way, width, name in pins} == verilated

    page = (ROOT / f"docs/rtl/{block}.md").read_text()
    ports = [name[:-len("_valid_i")] for _, _, name in pins if "_valid_" in name]
    for _, width, name in pins:
        port = max((p for p in ports if name.startswith(p + "_")), key=len, default=None)
        field = name[len(port) + 1:-2] if port else name
        if field not in ("valid", "ready"):
            assert f"`{field}`" + ("" if width == "1" else f" {width}") in page, name
