version: 2
description: Two hosts boot Linux on its own qed drivers. One shows its RDMA device and pings.
hosts:
  - {name: a}
  - {name: b}
workloads:
  - {name: peer, kind: linux, host: b, command: [sleep, infinity], background: true}
  - name: hello
    kind: linux
    host: a
    command:
      - sh
      - -ec
      - |
        cd /sys/class/infiniband
        grep . qedr0/node_guid qedr0/ports/1/state qedr0/ports/1/rate
        ping -c 3 -i 0.01 -w 5 @b@
