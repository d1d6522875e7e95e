version: 2
description: Linux sends 2 MiB over SMC-R on RoCEv1 to another Linux, which echoes them.
nic: {protocol: roce-v1}
hosts:
  - {name: a}
  - {name: b}
workloads:
  - name: server
    kind: linux
    host: b
    command:
      - sh
      - -ec
      - |
        # With one pnet ID for all NICs, a host with `nics: 2` can fail over.
        for device in $(ls /sys/class/infiniband); do smc-pnet LAB eth${device#qedr} $device; done
        smc-cat -e
  - name: client
    kind: linux
    host: a
    after: server
    command:
      - sh
      - -ec
      - |
        for device in $(ls /sys/class/infiniband); do smc-pnet LAB eth${device#qedr} $device; done
        head -c 2M /dev/urandom >/tmp/data
        smc-cat @b@ </tmp/data >/tmp/echo
        cmp /tmp/data /tmp/echo
        echo the data came back unchanged
expect:
  # After a fallback to TCP there would be none of these packets, which carry at most 1 KiB each.
  - totals.data_packets >= 4096
