"""The commands that the README and the guides show, and the manual's links."""

import os
import re
import subprocess

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs/guides").glob("*.md"))]
# A file to save, or a command with its continuation lines.
STEP = re.compile(r"as\s+`(?P<name>[\w.-]+)`:\n\n```\w+\n(?P<text>.*?)```"
                  r"|^```.*?^```|^    (?P<command>\S(?:[^\n]*\\\n)*[^\n]*)", re.S | re.M)
# `./dev run` builds first, which ctest has done. GTKWave loads its files and ends.
STAND_INS = {"dev": 'test "$1" = run && exec qedsim "$@"',
             "gtkwave": 'exec xvfb-run --auto-servernum /usr/bin/gtkwave --exit "$@"'}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_works_as_shown(qedsim, page):
    folder = qedsim.folder
    for entry in "README.md", "docs", "firmware", "sim":
        (folder / entry).symlink_to(ROOT / entry)
    (folder / "qedsim").symlink_to(qedsim.program)
    for name, script in STAND_INS.items():
        qedsim.write(f"#!/bin/sh\n{script}\n", name).chmod(0o755)

    commands = 0
    for step in STEP.finditer(page.read_text()):
        if step["name"]:
            qedsim.write(step["text"], step["name"])
        elif step["command"] and step["command"].startswith("./dev test"):
            assert "\n./dev test\n" in (ROOT / ".ci/run").read_text()
        elif step["command"]:
            done = subprocess.run(["bash", "-c", step["command"]], cwd=folder, text=True,
                                  env={**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"},
                                  capture_output=True, timeout=600, check=False)
            status = 1 if step["command"].endswith("# exits 1") else 0
            assert done.returncode == status, step["command"] + done.stdout + done.stderr
            commands += 1
    assert commands >= 4


def test_no_whole_scenario_of_the_manual_has_a_key_without_effect(qedsim):
    texts = [text for page in (ROOT / "docs").glob("*.md")
             for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
             if "hosts:" in text and "workloads:" in text and "rtl:" not in text]
    checks = [qedsim("check", qedsim.write(text)) for text in texts]
    assert [check.stderr for check in checks if "no effect" in check.stderr] == []
    assert sum(check.returncode == 0 for check in checks) >= 4


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    pages = {ROOT / "README.md", *(ROOT / "docs").rglob("*.md")}
    linked, broken = {ROOT / "README.md"}, []
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            linked.add(target)
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert pages - linked == set()
