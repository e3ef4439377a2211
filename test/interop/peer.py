# SPDX-License-Identifier: BSD-3-Clause
"""verbs-peer from Python, with a model of what its memory must hold."""

import random
from enum import IntEnum, IntFlag
from typing import NamedTuple

from lab import gid

MEMORY_SIZE = 128 * 1024
FIRST_PSN = 0xFFFFF0  # so that most tests cross the wrap
INLINE = 8
WITH_IMM = 2

# These have libibverbs' values.
Type = IntEnum("Type", "RC UC UD", start=2)
Access = IntFlag("Access", "LOCAL_WRITE REMOTE_WRITE REMOTE_READ REMOTE_ATOMIC MW_BIND")
Op = IntEnum(
    "Op",
    "WRITE WRITE_IMM SEND SEND_IMM READ CMP_SWAP FETCH_ADD LOCAL_INV BIND_MW SEND_INV",
    start=0,
)


class Status(IntEnum):
    SUCCESS = 0
    LOC_LEN_ERR = 1
    WR_FLUSH_ERR = 5
    REM_INV_REQ_ERR = 9
    REM_ACCESS_ERR = 10
    REM_OP_ERR = 11
    RETRY_EXC_ERR = 12
    RNR_RETRY_EXC_ERR = 13


class Completion(NamedTuple):
    status: int
    opcode: int
    length: int
    flags: int
    value: int  # immediate data, or the key that was invalidated
    source_qpn: int


class Peer:
    def __init__(self, side):
        self.side = side
        self.process = side.start(side.peer_command)
        self.random = random.Random(side.name)
        self.owes_answer = False

    @property
    def ready(self):
        return self.process.status is None and not self.owes_answer

    def kill(self):
        self.process.kill()

    def restarted(self):
        self.kill()
        return Peer(self.side)

    def ask(self, name, *words, upload=b"", download=0):
        words = (word if isinstance(word, str) else str(int(word)) for word in words)
        self.owes_answer = True
        self.process.socket.sendall(f"{name} {' '.join(words)}\n".encode() + upload)
        self.downloaded = self.process.stream.read(download)
        answer = self.process.stream.readline()
        assert answer and b"exit" not in answer, f"{self.side.name}: the peer ended in {name}"
        self.owes_answer = False
        return [int(word) for word in answer.split()]

    def create(self, qp_type, access=~Access(0), srq=False):
        """Starts afresh, with a new QP and random bytes."""
        address = gid(self.side.address)
        self.qpn, self.base, self.rkey = self.ask("create", address, qp_type, access, srq)
        self.scramble()

    def scramble(self):
        self.memory = bytearray(self.random.randbytes(MEMORY_SIZE))
        self.ask("load", upload=self.memory)

    def connect(self, address, qpn, mtu, timeout=19, retry=7, rnr_retry=7):
        code = (mtu // 128).bit_length() - 1
        self.ask("connect", gid(address), qpn, code, FIRST_PSN, timeout, retry, rnr_retry)

    def receive(self, offset, length):
        self.ask("receive", offset, length)

    def post(self, op, offset=0, length=0, to=0, rkey=0, value=0, operands=(0, 0), flags=0):
        """`to` is a remote address, or for UD a QPN."""
        self.ask("post", op, flags, offset, length, to, rkey, value, *operands)

    def wait(self, *statuses):
        completion = Completion(*self.ask("wait"))
        assert completion.status in (statuses or [Status.SUCCESS]), self.side.name
        return completion

    def bind(self, window_type, offset, length):
        (rkey,) = self.ask("bind", window_type, offset, length)
        self.wait()
        return rkey

    def expect(self, offset, source, source_offset, length):
        """Notes in the model that bytes of another peer arrive."""
        self.memory[offset : offset + length] = source.memory[source_offset:][:length]

    def dump(self):
        self.ask("dump", download=MEMORY_SIZE)
        return self.downloaded

    def verify(self):
        """Every byte of its memory is the model's."""
        actual = self.dump()
        if actual != self.memory:
            wrong = [i for i in range(MEMORY_SIZE) if actual[i] != self.memory[i]]
            raise AssertionError(f"{self.side.name}: {len(wrong)} wrong bytes from {wrong[0]}")
