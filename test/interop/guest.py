# SPDX-License-Identifier: BSD-3-Clause
"""Debian's stock kernel with Soft-RoCE, in QEMU."""

import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
MODULES = "virtio_pci virtio_net 9pnet_virtio 9p 8021q crc32_generic rdma_rxe rdma_ucm".split()
KERNEL_ARGS = "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable no_timer_check"
KERNEL_ARGS += " cryptomgr.notests"
# Not KVM: on some virtual machines it starts without complaint and then runs nothing.
# With room for only one CPU, QEMU 7.2 leaves out the guest's memory barriers. Its own I/O thread
# and the guest can then each miss the other's write to a virtio ring, and the NIC stops for good.
MACHINE = """qemu-system-x86_64 -accel tcg,thread=multi -smp 1,maxcpus=2
    -cpu max,la57=off -m 512 -nodefaults -display none -no-reboot""".split()
LIFETIME = 3600  # seconds after which a guest that was left behind ends


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def download_kernel(folder):
    """Unpacks the current kernel package into a new folder. It is never installed."""
    depends = output("apt-cache", "depends", "linux-image-amd64")
    package = re.search(r"Depends: (linux-image-\S+)", depends)[1]
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        root = Path(scratch, "root")
        output("apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package, cwd=scratch)
        output("dpkg-deb", "-x", *Path(scratch).glob("*.deb"), root)
        output("depmod", "-b", root, release(root))
        root.rename(folder)


def release(kernel):
    return next((kernel / "lib/modules").iterdir()).name


def make_initramfs(image, kernel, peer, network):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name in "dev", "etc/libibverbs.d", "modules", "proc", "sys", "usr":
            (root / name).mkdir(parents=True)
        for name in "bin", "lib", "lib64", "sbin":
            (root / name).symlink_to(f"usr/{name}")
        shutil.copy(HERE / "init.sh", root / "init")
        for file in shutil.which("busybox"), HERE / "serve.sh", peer:
            shutil.copy(file, root)
        (root / "etc/libibverbs.d/rxe.driver").write_text("driver rxe\n")
        (root / "network").write_text(network)
        plan = output("modprobe", "-d", kernel, "-S", release(kernel), "-Da", *MODULES)
        for order, module in enumerate(dict.fromkeys(re.findall(r"insmod (\S+)", plan))):
            shutil.copy(module, root / f"modules/{order:03}.ko")
        names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
        output("busybox", "cpio", "-o", "-H", "newc", "-F", image, input=names, cwd=root)


@contextmanager
def running(folder, namespace, tap, peer, network, options=()):
    """Starts the guest, with the program `peer` in / and the `ip` commands `network` applied."""
    kernel, initramfs = folder / "kernel", folder / "initramfs"
    folder.mkdir(exist_ok=True)
    if not kernel.exists():
        download_kernel(kernel)
    make_initramfs(initramfs, kernel, peer, network)
    command = ["timeout", "-k", "5", str(LIFETIME), *MACHINE]
    command += f"""-serial stdio
        -virtfs local,path=/usr,mount_tag=usr,readonly=on,security_model=none,multidevs=remap
        -netdev tap,id=wire,ifname={tap},script=no,downscript=no,vnet_hdr=off
        -device virtio-net-pci,netdev=wire,mac=02:00:00:00:00:02,romfile=,rx_queue_size=1024
        """.split()
    command += ["-kernel", kernel / f"boot/vmlinuz-{release(kernel)}"]
    command += ["-initrd", initramfs, "-append", KERNEL_ARGS, *options]
    with namespace.entered(), open(folder / "console.log", "a") as log:
        qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield qemu
    finally:
        qemu.terminate()
        qemu.wait()
