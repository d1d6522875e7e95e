"""What the tests of real programs share."""

IWARP = {"nic": {"protocol": "iwarp"}}


def program(name, host, command, **keys):
    words = command.split() if isinstance(command, str) else list(map(str, command))
    return {"name": name, "kind": "program", "host": host, "command": words, **keys}


def alone(command, top=None, **keys):
    """One program, `load`, on host a."""
    return {"hosts": [{"name": "a"}, {"name": "b"}],
            "workloads": [program("load", "a", command, **keys)], **(top or {})}


def duo(server, client=None, top=None, **keys):
    """A server on b and a client on a, which by default has the server's words and its address."""
    return {"hosts": [{"name": "a"}, {"name": "b"}],
            "workloads": [program("server", "b", server, **keys),
                          program("client", "a", client or server + " @b@", **keys)],
            **(top or {})}


def rping(pings, top=None, size=1024):
    common = f"-V -C {pings} -S {size}"
    return duo(f"rping -s {common}", f"rping -c -v {common} -a @b@", top)


def printed(run, name="client"):
    return (run.folder / f"{name}.stdout").read_text()
