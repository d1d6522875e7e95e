"""Scenarios just past each stated limit, with words of the message that refuses them."""

REST = "workloads: [{kind: verbs, from: a, to: b%s}]\n"
PAIR = "hosts: [{name: a}, {name: b}]\n"
GROUP = "hosts: [{name: h, count: %d}]\nworkloads: [{from: h, to: h, %s}]\n"
# The cases may name these, which lie beside the scenario.
FILES = {"sizes.txt": "0 0\n1000 100\n"}


def copies(count: int, keys: str = "kind: verbs") -> str:
    return PAIR + "workloads:\n" + f"- {{{keys}, from: a, to: b}}\n" * count


def oversized() -> dict[str, tuple[str, str]]:
    nodes = "more than the limit of 1000000 nodes"
    bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
        f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]\n" for i in range(1, 9))
    return {
        "bytes": ("#" * (16 * 2**20 + 1), "larger than the limit of 16MiB"),
        "nesting": ("a: " + "[" * 32 + "]" * 32, "nested deeper than the limit of 32"),
        "brackets": ("[" * 16_000_000, "nested deeper than the limit of 32"),
        "directives": ("".join(f"%TAG !{i}! x\n" for i in range(40_000)), "limit of 64 directives"),
        "aliases": (bomb, nodes),
        "long aliases": (f"a: &a {'x' * 2**20}\nb: [{'*a,' * 2000}]", nodes),
        "list": ("a: [" + "1," * 8_000_000 + "]", nodes),
        "mapping": ("".join(f"k{i}: 1\n" for i in range(500_001)), nodes),
        "group": ("hosts: [{name: a, count: 65537}]\n" + REST % "", "the range is 1 to 65536"),
        "hosts": ("hosts:\n" + "".join(f"- name: h{i}\n" for i in range(65537)) + REST % "",
                  "more than the limit of 65536 hosts"),
        "qps": (PAIR + REST % ", qps: 1000000", "qps: "),
        "message": (PAIR + REST % ", size: 3GiB", "size: "),
        "endless": (PAIR + "workloads: [{kind: flows, sizes: /dev/zero, load: 1, duration: 1s}]",
                    "larger than the limit of 64MiB"),
        "workloads": (copies(32_769), "more than the limit of 32768 workloads"),
        "doorbell pages": (copies(3, "kind: verbs, pattern: pingpong, size: 1, qps: 1400"),
                           "4200 doorbell pages"),
        "pingpong flows": (PAIR + REST % ", pattern: pingpong, qps: 20000", "20000 doorbell pages"),
        "drawn QPs": (
            GROUP % (16, "kind: flows, sizes: sizes.txt, load: 1, duration: 20ms, qps: 4096"),
            "more than the device's 32768 QPs"),
        "buffers": (PAIR + REST % ", size: 1GiB, depth: 64, count: 64, qps: 1000", "buffers need"),
    }


def beyond_a_gibibyte() -> dict[str, tuple[str, str]]:
    """These break no stated limit, but need more than `ulimit -v` of 1 GiB allows."""
    scenarios = {
        "many hosts": GROUP % (4096, "kind: verbs, pairing: permutation"),
        "all to all": GROUP % (1024, "kind: verbs, pairing: all, size: 1"),
        "mounts of all on all": GROUP % (1024, "kind: nfs, pairing: all, bytes: 1"),
        "drawn flows": GROUP % (1024, "kind: flows, sizes: sizes.txt, load: 1, duration: 300us"),
        "threads": GROUP % (20, "kind: verbs, pairing: permutation, pattern: pingpong, size: 1, "
                                "qps: 1000"),
        "hosts with a CM": GROUP % (100, "kind: nfs, pairing: permutation, bytes: 1"),
        "large messages": PAIR + REST % ", size: 600MiB",
    }
    return {name: (text, "ulimit allows 1.1 GB") for name, text in scenarios.items()}
