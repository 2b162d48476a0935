"""Trees on a real ZooKeeper, which tree_host.cc starts and fills."""

import os
import subprocess

import pytest

import zkch


class Tree:
    """A fresh chroot."""

    def __init__(self, host):
        self._host = host
        self.address = self.do("new")

    def do(self, command, *arguments):
        words = [command, *(os.fsencode(argument).hex() for argument in arguments)]
        print(*words, file=self._host.stdin, flush=True)
        answer = self._host.stdout.readline().strip()
        assert answer, f"tree-host failed at {command}"
        return answer


@pytest.fixture(scope="session")
def host():
    program = os.environ["ZKCH_TREE_HOST"]
    pipe = subprocess.PIPE
    with subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True) as process:
        yield process


@pytest.fixture(autouse=True)
def _journals_stay_here(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


@pytest.fixture
def empty(host):
    return Tree(host)


@pytest.fixture
def tree(empty):
    """Two tables, each with an active replica on ch-1 and an inactive one on ch-2."""
    empty.do("table", "/ch/a")
    empty.do("table", "/ch/b")
    return empty


@pytest.fixture
def client(tree):
    with zkch.Client(tree.address) as opened:
        yield opened
