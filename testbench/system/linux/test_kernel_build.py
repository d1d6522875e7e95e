"""`qedsim linux build`, in a copy of the cache's build folder."""

import re

from conftest import tool
from linux_helpers import KERNEL, guest, text


def test_change_is_built_alone_and_boots_and_the_tree_is_only_read(qedsim):
    source = (KERNEL.parent / "source").resolve()
    tool("cp", "--archive", KERNEL.parent.resolve(), qedsim.folder / "obj")
    fragment = qedsim.write('CONFIG_LOCALVERSION="-mine"\n', "fragment")
    build = qedsim("linux", "build", "--source", source, "--config", fragment, "--out", "obj")
    assert (build.returncode, build.stdout) == (0, f"{qedsim.folder}/obj/linux\n"), build.stderr
    # The kernel has about a thousand objects, and few of them hold its version.
    assert 1 <= len(re.findall(r"^  CC ", build.stderr, re.M)) < 30
    assert tool("find", source, "-newer", fragment) == ""
    assert text(qedsim.run(guest("uname -r", kernel="obj"))).endswith("-mine\n")

    qedsim.write("CONFIG_NO_SUCH_THING=y\n", "fragment")
    build = qedsim("linux", "build", "--source", source, "--config", fragment, "--out", "obj")
    assert build.returncode == 2 and "cannot have CONFIG_NO_SUCH_THING=y" in build.stderr
