version: 2
description: One client connects to four servers, and ECE ends differently with each.
nic:
  dcqcn: {enabled: true}
hosts:
  - {name: client}
  - {name: same}
  - {name: other, cm: {ece: {vendor_id: 0x2c9}}}
  - {name: old, cm: {ece: {vendor_id: none}}}
  - {name: refuser, cm: {ece: {policy: refuse}}}
workloads:
  # FLUSH works only where both ends have agreed on it.
  - {name: agreed, kind: verbs, from: client, to: same, connect: cm, op: flush, size: 4KiB, count: 4}
  - {name: cleared, kind: verbs, from: client, to: other, connect: cm, size: 4KiB, count: 4}
  - {name: absent, kind: verbs, from: client, to: old, connect: cm, size: 4KiB, count: 4}
  - {name: refused, kind: verbs, from: client, to: refuser, connect: cm}
expect:
  - hosts.client.nic0.cm.established == 3
  - hosts.client.nic0.cm.ece_dcqcn == 1
  - hosts.client.nic0.cm.ece_flush == 1
  - hosts.same.nic0.cm.ece_dcqcn == 1
  - hosts.other.nic0.cm.ece_dcqcn == 0
  - workloads.refused.status == rejected
  - workloads.refused.reject_reason == 35
