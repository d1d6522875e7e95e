version: 2
description: Linux writes 2 MiB to an iSER target on another Linux, and reads them back.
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
        cd /sys/kernel/config/target
        disk=$PWD/core/iblock_0/disk
        mkdir -p $disk
        echo udev_path=/dev/ram0 >$disk/control
        echo 1 >$disk/enable
        group=iscsi/iqn.2025-01.invalid.qedsim:disk/tpgt_1
        case $ADDRESS in *:*) portal=[$ADDRESS]:3260 ;; *) portal=$ADDRESS:3260 ;; esac
        mkdir -p $group/lun/lun_0 "$group/np/$portal"
        ln -s $disk $group/lun/lun_0
        cd $group
        echo 1 >"np/$portal/iser"
        echo 0 >attrib/authentication
        echo 0 >attrib/demo_mode_write_protect
        echo 1 >attrib/generate_node_acls
        echo 1 >enable
  - name: initiator
    kind: linux
    host: a
    after: target
    command:
      - sh
      - -ec
      - |
        iser-login @b@ iqn.2025-01.invalid.qedsim:disk
        until [ -b /dev/sda ]; do sleep 0.01; done
        head -c 2M /dev/urandom >/tmp/data
        dd if=/tmp/data of=/dev/sda bs=256K oflag=direct status=none
        dd if=/dev/sda bs=256K count=8 iflag=direct status=none | cmp /tmp/data -
        echo the data came back unchanged
