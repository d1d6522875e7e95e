version: 2
description: Ten clients ask one server for 1,000 connections at once, and use each once.
hosts:
  - {name: server}
  - {name: client, count: 10}
workloads:
  - {name: storm, kind: verbs, from: client, to: server, connect: cm, qps: 100, op: send, size: 64}
expect:
  - workloads.storm.messages == 1000
  - hosts.server.nic0.cm.established == 1000
  - hosts.server.nic0.cm.closed == 1000
  - hosts.server.nic0.cm.retries == 0
