version: 2
description: Linux writes 2 MiB to an NVMe-oF target on another Linux, and reads them back.
hosts:
  - {name: a}
  - {name: b}
workloads:
  - name: target
    kind: linux
    host: b
    env: {ADDRESS: "@b@"}
    command:
      - sh
      - -ec
      - |
        cd /sys/kernel/config/nvmet
        mkdir subsystems/disk subsystems/disk/namespaces/1 ports/1
        echo 1 >subsystems/disk/attr_allow_any_host
        echo /dev/ram0 >subsystems/disk/namespaces/1/device_path
        echo 1 >subsystems/disk/namespaces/1/enable
        echo rdma >ports/1/addr_trtype
        case $ADDRESS in *:*) echo ipv6 ;; *) echo ipv4 ;; esac >ports/1/addr_adrfam
        echo $ADDRESS >ports/1/addr_traddr
        echo 4420 >ports/1/addr_trsvcid
        ln -s $PWD/subsystems/disk ports/1/subsystems
  - name: initiator
    kind: linux
    host: a
    after: target
    command:
      - sh
      - -ec
      - |
        echo transport=rdma,traddr=@b@,trsvcid=4420,nqn=disk >/dev/nvme-fabrics
        until [ -b /dev/nvme0n1 ]; do sleep 0.01; done
        head -c 2M /dev/urandom >/tmp/data
        dd if=/tmp/data of=/dev/nvme0n1 bs=256K oflag=direct status=none
        dd if=/dev/nvme0n1 bs=256K count=8 iflag=direct status=none | cmp /tmp/data -
        echo 1 >/sys/class/nvme/nvme0/delete_controller
        echo the data came back unchanged
