"""What several test files share."""

import dataclasses
import subprocess
import sys
import types
import typing
from pathlib import Path

import zkch

ROOT = Path(__file__).resolve().parents[3]
TREES = ROOT / "tests/data/trees"
ORDERS = "/clickhouse/tables/01/shop/orders"

# What the fixture `tree` has left over once ch-2 is gone.
GONE = zkch.Options(gone_hosts=["ch-2"])
DEAD = ["/ch/a/replicas/r2", "/ch/b/replicas/r2"]


def capture(name):
    return TREES / f"{name}.jsonl"


def replicas(client):
    return [replica.path for table in client.scan().tables for replica in table.replicas]


def python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=300, check=False
    )


def conforms(value, hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is types.UnionType:
        return any(conforms(value, each) for each in arguments)
    if origin is tuple:
        return type(value) is tuple and all(conforms(item, arguments[0]) for item in value)
    if dataclasses.is_dataclass(hint) and type(value) is hint:
        for name, inner in typing.get_type_hints(hint).items():
            assert conforms(getattr(value, name), inner), f"{hint.__name__}.{name}"
    return type(value) is (origin or hint)
