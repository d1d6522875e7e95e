version: 2
description: A ring all-reduce of 4 MiB on eight hosts, which keeps every link nearly full.
# Each host sends 2 x 7/8 x 4 MiB, which takes 634 us at the wire's 92.6 Gb/s. To compare algorithms:
#   qedsim sweep all-reduce --set expect= --vary workloads.sum.size=4KiB,256KiB,4MiB \
#       --vary workloads.sum.algorithm=ring,halving-doubling,direct
hosts:
  - {name: gpu, count: 8}
workloads:
  - {name: sum, kind: collective, hosts: gpu, op: all_reduce, algorithm: ring, size: 4MiB}
expect:
  - workloads.sum.bytes == 56MiB
  - workloads.sum.bus_gbps > 85
  - workloads.sum.bus_gbps < 92.6
