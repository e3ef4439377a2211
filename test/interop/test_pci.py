# SPDX-License-Identifier: BSD-3-Clause
"""DPDK's PCI drivers, and net_tap's rte_flow, inside a guest and against its Soft-RoCE.

Each emulated NIC is on the bridge, as is the guest's eth0. Nothing probes the host's PCI bus.
"""

import itertools
import socket
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

import lab
from netns import Namespace

PINGS, PING_SIZE = 6, 30000
PORTS = itertools.count(21000)
# DPDK loads every driver in its folder, which takes long on an emulated CPU.
DRIVERS = (
    "bus_pci bus_vdev mempool_ring mempool_stack net_e1000 net_ring net_tap net_virtio".split()
)
MODULES = "uio_pci_generic vfio-pci vfio_iommu_type1 tun sch_multiq sch_ingress cls_flower"
MODULES += " act_skbedit"


class Nic(NamedTuple):
    name: str
    slot: int
    model: str
    kernel_driver: str

    @property
    def address(self):
        return f"0000:00:{self.slot:02x}.0"


VIRTIO_UIO = Nic("virtio-uio", 0x10, "virtio-net-pci", "uio_pci_generic")
VIRTIO_VFIO = Nic(
    "virtio-vfio", 0x11, "virtio-net-pci,disable-legacy=on,iommu_platform=on", "vfio-pci"
)
E1000 = Nic("e1000-vfio", 0x12, "e1000", "vfio-pci")
NICS = VIRTIO_UIO, VIRTIO_VFIO, E1000


def qemu_options(build, monitor):
    options = ["-machine", "q35", "-device", "intel-iommu,intremap=on"]
    options += ["-monitor", f"unix:{monitor},server,nowait"]
    path = str(build).replace(",", ",,")
    options += ["-virtfs", f"local,path={path},mount_tag=build,readonly=on,security_model=none"]
    for nic in NICS:
        place = f"addr={nic.slot:x},mac=02:00:00:00:00:{nic.slot:02x}"
        options += f"""
            -netdev tap,id=to-{nic.name},ifname={nic.name},script=no,downscript=no,vnet_hdr=off
            -device {nic.model},id={nic.name},netdev=to-{nic.name},{place},romfile=
            """.split()
    return options


def prepare(linux):
    """Gives the guest the build folder, hugepages, few DPDK drivers, and NICs for them."""
    (drivers,) = Path("/usr/lib/x86_64-linux-gnu/dpdk").glob("pmds-*")
    script = [
        "chmod 755 /",  # DPDK loads no driver below a folder that all may write to
        "/busybox mkdir -p /build /huge /drivers /var/run",
        "/busybox mount -t 9p -o trans=virtio,msize=512000,ro,cache=loose build /build",
        "/busybox mount -t hugetlbfs none /huge",
        "echo 48 >/proc/sys/vm/nr_hugepages",
        f"modprobe -d /build/interop/kernel -a {MODULES}",
        f"/busybox cp -d {' '.join(f'{drivers}/librte_{name}.so.*' for name in DRIVERS)} /drivers",
        f"/busybox mount --bind /drivers {drivers}",
    ]
    for nic in NICS:
        device = f"/sys/bus/pci/devices/{nic.address}"
        script += [
            f"echo {nic.kernel_driver} >{device}/driver_override",
            f"[ ! -e {device}/driver ] || echo {nic.address} >{device}/driver/unbind",
            f"echo {nic.address} >/sys/bus/pci/drivers_probe",
        ]
    linux.run(f"sh -exc '{'; '.join(script)}'")


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    return tmp_path_factory.mktemp("qemu") / "monitor"


@pytest.fixture(scope="module")
def pci_machine(build, monitor):
    """A guest on a bridge of its own."""
    with closing(Namespace.or_skip()) as own:
        lab.wire_up(own)
        for nic in NICS:
            own.run(f"ip tuntap add {nic.name} mode tap")
            own.run(f"ip link set {nic.name} mtu {lab.LINK_MTU[4096]} master bridge0 up")
        with closing(lab.Machine(own, build, qemu_options(build, monitor))) as machine:
            prepare(machine.linux(lab.IPV4, 4096))
            yield machine


def set_link(monitor, nic, state):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(lab.PATIENCE)
        connection.connect(str(monitor))
        connection.sendall(f"set_link {nic.name} {state}\n".encode())
        answer = b""
        while answer.count(b"(qemu) ") < 2:
            answer += connection.recv(4096)


def read_until(process, wanted):
    for line in process.stream:
        print(line.decode(errors="replace"), end="")
        if wanted.encode() in line:
            return
    process.abandon()
    pytest.fail(f"no {wanted!r} from {process.command}")


def start_ours(linux, eal, link, action, address, network):
    command = f"/build/test/interop/native-rping -l 0 -m 64 --in-memory --no-telemetry {eal} --"
    command += f" {link} {network.ours}/{network.prefix} {network.vlan} {action} {address}"
    return linux.start(f"{command} {PINGS} {PING_SIZE} 2>&1")


def stock_rping(linux, arguments):
    return linux.tool(f"rping -C {PINGS} -S {PING_SIZE} -V {arguments}")


@pytest.mark.parametrize(
    "nic, link, net",
    [(VIRTIO_UIO, "@own", lab.VLAN), (VIRTIO_VFIO, "@asleep", lab.IPV6), (E1000, "@own", lab.IPV4)],
    ids=lambda value: getattr(value, "name", value),
)
def test_pings_resume_after_the_link_was_down(pci_machine, monitor, nic, link, net):
    """Our client checks every byte, which the server has READ and then written back."""
    port = next(PORTS)
    with closing(lab.Linux(pci_machine.namespace, net)) as linux:
        stock_rping(linux, f"-s -a {net.theirs} -p {port}")
        lab.until(lambda: f":{port}" in linux.run("rdma resource show cm_id"), "rping listens")
        address = f"[{net.theirs}]:{port}" if net.ipv6 else f"{net.theirs}:{port}"
        ours = start_ours(linux, f"-a {nic.address}", link, "outage", address, net)
        read_until(ours, "half way")
        if link == "@asleep":
            rx_interrupts = linux.run("grep -F vfio-msix[1] /proc/interrupts").split()[1]
            assert int(rx_interrupts) > 0
        set_link(monitor, nic, "off")
        read_until(ours, "link down")
        set_link(monitor, nic, "on")
        output = ours.succeed()
        assert "link up" in output and "path MTU 4096" in output


@pytest.mark.parametrize("vlan", [0, 7])
def test_flow_rules_bring_roce_to_our_queue_of_a_tap(pci_machine, vlan):
    """Our server exits if RoCE comes to another queue. The stock client checks every byte."""
    net, port = lab.Network("tap", "203.0.113.1", "203.0.113.2", 24, "", vlan), next(PORTS)
    iface = f"tap{vlan}"
    with closing(lab.Linux(pci_machine.namespace, net)) as linux:
        eal = f"--no-pci --vdev net_tap0,iface={iface} --log-level lib.roce*:info"
        ours = start_ours(linux, eal, "@shared", "serve", f":{port}", net)
        read_until(ours, "tagged IPv6")
        linux.run(f"rdma link add rxe-{iface} type rxe netdev {iface}")
        if vlan:
            linux.run(f"ip link add link {iface} name tagged up type vlan id {vlan}")
        linux.run(f"ip address add {net.theirs}/{net.prefix} dev {'tagged' if vlan else iface}")
        client = stock_rping(linux, f"-c -a {net.ours} -p {port}")
        assert "path MTU 1024" in ours.succeed()
        assert "mismatch" not in client.finish()
