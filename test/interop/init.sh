#!/busybox sh
# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=dash
#
# The guest's first process. It mounts the host's /usr, and serves commands on its one NIC.
set -e
export PATH=/usr/sbin:/usr/bin
/busybox mount -t proc none /proc
/busybox mount -t sysfs none /sys
/busybox mount -t devtmpfs none /dev
for module in /modules/*; do
	/busybox insmod "$module"
done
/busybox mount -t 9p -o trans=virtio,msize=512000,ro,cache=loose usr /usr

echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
/usr/bin/ip -batch /network
rdma link add rxe0 type rxe netdev eth0
exec /busybox nc -ll -p 23 -e /serve.sh
