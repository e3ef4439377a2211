# SPDX-License-Identifier: BSD-3-Clause
"""One guest for all tests, each of which runs on every network and at both path MTUs."""

import contextlib
import os
from contextlib import closing

import pytest

import guest
import lab
from netns import Namespace

pytest.register_assert_rewrite("peer")


@pytest.fixture(scope="session")
def namespace(build):
    """The namespace of the bridge, once the guest answers on it."""
    try:
        made = Namespace()
    except PermissionError:
        pytest.skip(f"needs root, to make a network namespace; the user ID is {os.geteuid()}")
    folder, peer = build / "interop", build / "test/interop/verbs-peer"

    def booted():
        assert qemu.poll() is None, (folder / "console.log").read_text()
        with contextlib.suppress(OSError):
            return lab.Linux(made, lab.IPV4).run("uname -r")

    with closing(made):
        lab.wire_up(made)
        with guest.running(folder, made, "tap", peer, lab.guest_network()) as qemu:
            lab.until(booted, f"the guest boots; see {folder}/console.log")
            yield made


@pytest.fixture(scope="module", params=lab.LINK_MTU)
def mtu(request, namespace):
    """The path MTU that both interfaces allow."""
    size = lab.LINK_MTU[request.param]
    namespace.run(f"ip link set port mtu {size}")
    for iface in sorted({network.guest_iface for network in lab.NETWORKS}):
        lab.Linux(namespace, lab.IPV4).run(f"ip link set {iface} mtu {size}")
    return request.param


@pytest.fixture(scope="module", params=lab.NETWORKS, ids=lambda network: network.name)
def network(request, namespace):
    lab.until(lab.Linux(namespace, request.param).gid_index, "the guest has its GID")
    return request.param


@pytest.fixture
def ours(namespace, network, mtu, build):
    with closing(lab.Ours(namespace, network, build)) as side:
        yield side


@pytest.fixture
def linux(namespace, network, mtu):
    with closing(lab.Linux(namespace, network)) as side:
        yield side


@pytest.fixture(params=["to_linux", "from_linux"])
def direction(request):
    """A slice that orders (ours, Linux's) so that the one which acts comes first."""
    return slice(None, None, 1 if request.param == "to_linux" else -1)
