"""qedsim as it is installed. ctest names the build folder in the variable QEDSIM_BUILD."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, SLOW, Qedsim, tool
from fabric_helpers import series

BUILD = Path(os.environ.get("QEDSIM_BUILD", ROOT / "build/release"))
EXAMPLES = ROOT / "docs/examples"


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    tool("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [package] = folder.glob("qedsim_*.deb")
    return package


@pytest.fixture(scope="module", params=["deb", "clone"] if SLOW else ["deb"])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    if request.param == "deb":
        tool("dpkg-deb", "--extract", request.getfixturevalue("deb"), folder)
    else:
        clone = folder / "clone"
        tool("git", "clone", f"file://{ROOT}", clone)
        build(clone, clone / "build")
        tool("cmake", "--install", clone / "build", "--prefix", folder / "usr")
        shutil.rmtree(clone)
    return folder / "usr"


def build(source, folder, *options, target="all"):
    tool("cmake", "-G", "Ninja", "-S", source, "-B", folder, *options)
    tool("cmake", "--build", folder, "--parallel", os.cpu_count(), "--target", target)


def test_installed_program_needs_nothing_from_the_tree(prefix, tmp_path):
    qedsim = Qedsim(tmp_path)
    qedsim.program = prefix / "bin/qedsim"
    for file in qedsim.program, *prefix.glob("lib*/**/cmake/qedsim/*"):
        assert os.fsencode(f"{ROOT}/") not in file.read_bytes(), file
    qedsim.run("hello")
    qedsim.run("rping")
    assert qedsim("rtl", "export", "pbl_walker", "mine").returncode == 0
    qedsim.run("one-write", "--rtl", "pbl_walker=mine/qed_pbl_walker.sv", "--lockstep")


def test_a_timed_peers_libraries_are_installed_as_the_program_exports_them(prefix, tmp_path):
    tool(prefix / "bin/qedsim", "rtl", "export", "timed-peer", tmp_path)
    assert (tmp_path / "qedsim_peer.py").exists()
    tool("diff", "--recursive", tmp_path, prefix / "share/qedsim/timed-peer")


def test_package_depends_on_what_it_links_and_calls(deb):
    depends = set(re.findall(r"(?:^|, )([\w.+-]+)", tool("dpkg-deb", "--field", deb, "Depends")))
    assert {"libsystemc", "libisal2", "libpcap0.8", "verilator", "g++", "rdmacm-utils"} <= depends
    assert not {"tshark", "ninja-build"} & depends


def test_workload_example(prefix, tmp_path):
    build(EXAMPLES / "workload", tmp_path / "lookup", f"-DCMAKE_PREFIX_PATH={prefix}")
    qedsim = Qedsim(tmp_path)
    qedsim.program = tmp_path / "lookup/qedsim-lookup"
    assert qedsim.run(EXAMPLES / "workload/lookup.yaml").results["workloads"]["get"]["bytes"] \
        == 100 * 512
    assert "workloads.NAME.value_size" in qedsim("params").stdout
    qedsim.run("hello")


def test_algorithm_example(prefix, tmp_path):
    build(EXAMPLES / "algorithm", tmp_path / "delay", f"-DCMAKE_PREFIX_PATH={prefix}")
    qedsim = Qedsim(tmp_path)
    qedsim.program = tmp_path / "delay/qedsim-delay"
    run = qedsim.run(EXAMPLES / "algorithm/delay.yaml", "--series", "10us")
    delays = series(run)["src0.nic0.qp0", "queueing_us"]
    assert max(delay for time, delay in delays.items() if time > 500_000) < 2 * 4
    assert "nic.delay.target" in qedsim("params").stdout


def test_platform_example(prefix, tmp_path):
    build(EXAMPLES / "platform", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}",
          "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON")
    assert re.search(r"^ok after \d+ ns: 'hello from another platform'$",
                     tool(tmp_path / "platform"), re.M)


def test_installed_libraries_are_tied_to_no_compiler(prefix):
    archives = list(prefix.glob("lib*/**/libqedsim_*.a"))
    assert len(archives) > 9
    assert [file.name for file in archives if b".gnu.lto_" in file.read_bytes()] == []


def test_fetch_content_gives_the_libraries(tmp_path):
    source = f"GIT_REPOSITORY file://{ROOT} GIT_TAG main" if SLOW else f"SOURCE_DIR {ROOT}"
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user LANGUAGES CXX)
        include(FetchContent)
        FetchContent_Declare(qedsim {source})
        FetchContent_MakeAvailable(qedsim)
        add_executable(size size.cpp)
        target_link_libraries(size PRIVATE qedsim::base)
        qedsim_add_simulator(lookup {EXAMPLES}/workload/lookup.cpp)""")
    (tmp_path / "size.cpp").write_text(
        '#include "hal/base/quantity.h"\nint main() { return qedsim::parse_size("1KiB") != 1024; }')
    build(tmp_path, tmp_path / "build", target="all" if SLOW else "size")
    tool(tmp_path / "build/size")
    if SLOW:
        tool(tmp_path / "build/lookup", "check", EXAMPLES / "workload/lookup.yaml")


def test_man_page_has_every_option_and_no_warning(prefix):
    [page] = prefix.glob("share/man/man1/qedsim.1*")
    done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", page], text=True,
                          capture_output=True, check=True)
    assert done.stderr == ""
    for command in "run", "regress", "sweep", "diff", "params":
        options = re.findall(r"^  (?:-\w,)?(--[\w-]+)", tool(prefix / "bin/qedsim", command, "-h"),
                             re.M)
        assert {option for option in options if option not in done.stdout} == {"--help"}


@pytest.mark.parametrize("line, offered", [
    ("qedsim re", "regress"), ("qedsim run hel", "hello"), ("qedsim run x --lock", "--lockstep"),
    ("qedsim rtl export pbl", "pbl_walker"), ("qedsim run --out hel", "")])
def test_bash_completion(prefix, line, offered):
    script = f"""source {prefix}/share/bash-completion/completions/qedsim
        cd {prefix}; COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}; _qedsim
        echo "${{COMPREPLY[*]}}" """
    assert tool("bash", "-c", script).strip() == offered
