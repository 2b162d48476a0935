"""Tries the removal of a host on a dump, without a server: rehearse_removal.py DUMP HOST"""

import sys
import tempfile

import zkch


def rehearse(dump: str, host: str, journals: str) -> None:
    client = zkch.Client(capture=dump, writable=True)  # The file is never changed.
    client.view("simulate-stop", host=host)
    client.apply(client.plan("drop-host", hosts=[host]), journal=f"{journals}/first")
    print(client.view("host-removal", host=host, journal_dir=journals).json()["state"])  # done


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        rehearse(sys.argv[1], sys.argv[2], directory)
