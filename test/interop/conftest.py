# SPDX-License-Identifier: BSD-3-Clause
"""Tests run on every network and at both path MTUs. They share one guest, until one fails."""

from contextlib import ExitStack, closing

import pytest

import lab
from netns import Namespace

pytest.register_assert_rewrite("peer")

PASSED = pytest.StashKey()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.when == "call":
        item.stash[PASSED] = not report.failed


@pytest.fixture(scope="session")
def namespace():
    """The namespace of the bridge."""
    made = Namespace.or_skip()
    with closing(made):
        lab.wire_up(made)
        yield made


@pytest.fixture(scope="session")
def machine(namespace, build):
    """It boots here, so that a guest which cannot is waited for only once."""
    with closing(lab.Machine(namespace, build)) as made:
        made.boot()
        yield made


@pytest.fixture(scope="module", params=lab.LINK_MTU)
def mtu(request, namespace):
    """The path MTU that both interfaces allow."""
    namespace.run(f"ip link set port mtu {lab.LINK_MTU[request.param]}")
    return request.param


@pytest.fixture(scope="module", params=lab.NETWORKS, ids=lambda network: network.name)
def network(request):
    return request.param


@pytest.fixture
def ours(namespace, network, mtu, build):
    with closing(lab.Ours(namespace, network, build)) as side:
        yield side


@pytest.fixture
def linux(request, machine, network, mtu):
    """After any failure the guest may be hung or cluttered, so the next test gets a new one."""
    with ExitStack() as unless_well:
        unless_well.callback(machine.close)
        side = machine.linux(network, mtu)
        yield side
        if request.node.stash.get(PASSED, False):
            side.close()
            unless_well.pop_all()


@pytest.fixture(params=["to_linux", "from_linux"])
def direction(request):
    """A slice that orders (ours, Linux's) so that the one which acts comes first."""
    return slice(None, None, 1 if request.param == "to_linux" else -1)
