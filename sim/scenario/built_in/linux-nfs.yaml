version: 2
description: Linux writes a file of 2 MiB to Linux's NFS server over RDMA, and reads it back.
hosts:
  - {name: a}
  - {name: b}
workloads:
  - name: server
    kind: linux
    host: b
    command: [sh, -ec, mkdir /tmp/export; nfs-serve /tmp/export]
  - name: client
    kind: linux
    host: a
    after: server
    env: {SERVER: "@b@"}
    command:
      - sh
      - -ec
      - |
        case $SERVER in *:*) family=6 name=[$SERVER] ;; *) family= name=$SERVER ;; esac
        options=vers=3,nolock,addr=$SERVER,proto=rdma$family,port=20049
        options=$options,mountproto=tcp$family,mountport=20048
        mkdir /tmp/nfs
        head -c 2M /dev/urandom >/tmp/data
        mount -i -t nfs -o $options "$name:/tmp/export" /tmp/nfs
        cp /tmp/data /tmp/nfs/file
        dd if=/tmp/nfs/file bs=256K iflag=direct status=none | cmp /tmp/data -
        umount -i /tmp/nfs
        echo the data came back unchanged
