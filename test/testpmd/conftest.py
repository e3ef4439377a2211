# SPDX-License-Identifier: BSD-3-Clause
"""Ways to run roce-testpmd."""

import subprocess

import pytest

# Ends a program that hangs, so that no read from it blocks for ever.
BOUNDED = ["timeout", "--foreground", "--kill-after=5", "120"]
END_MARK = "end-of-answer"


class Session:
    """A roce-testpmd that is given its commands one by one, through a pipe."""

    def __init__(self, command):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, lines):
        self.process.stdin.write(f"{lines}\necho {END_MARK}\n")
        self.process.stdin.flush()
        answer = ""
        while (line := self.process.stdout.readline()) != END_MARK + "\n":
            assert line, f"roce-testpmd ended during {lines!r}, after:\n{answer}"
            answer += line
        return answer

    def close(self):
        self.process.communicate()
        return self.process.returncode


@pytest.fixture(scope="session")
def program(build):
    return BOUNDED + [str(build / "app" / "roce-testpmd")]


@pytest.fixture(scope="session")
def eal():
    """Makes the EAL arguments for some virtual ports, with the closing "--"."""
    fixed = "--no-pci --no-huge -m 256 --no-shconf --no-telemetry --log-level=warning".split()
    return lambda *ports: [*fixed, *[f"--vdev={port}" for port in ports], "--"]


@pytest.fixture
def testpmd(program, tmp_path):
    """Runs roce-testpmd in a scratch folder, and checks its exit status."""

    def run(*arguments, commands=(), stdin="", status=0):
        words = [word for command in commands for word in ("-c", command)]
        result = subprocess.run(
            program + [*arguments, *words],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=tmp_path,
        )
        assert result.returncode == status, result.stdout[-2000:] + result.stderr
        assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr
        return result

    return run


@pytest.fixture
def session(program):
    """Starts sessions, and ends those that the test leaves running."""
    sessions = []

    def start(*arguments):
        sessions.append(Session(program + list(arguments)))
        return sessions[-1]

    yield start
    for started in reversed(sessions):
        if started.process.returncode is None:
            started.close()
