"""The repository's files, and the hand-made tree that several tests share."""

import subprocess
import sys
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
