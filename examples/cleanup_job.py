"""Removes what gone hosts and interrupted drops have left behind. A dry run until --apply."""

import argparse
import sys
from datetime import timedelta
from pathlib import Path

import zkch


def clean_up(client: zkch.Client, gone_hosts: list[str], apply: bool) -> int:
    control = zkch.Control(timeout=timedelta(minutes=10))
    plan = client.plan("clean", zkch.Options(gone_hosts=gone_hosts), control=control)
    print(plan)
    plan.check()  # Raises zkch.RefusedError if a guard objects.
    if not apply:
        print("Dry run: nothing was changed.")
    elif plan.actions:
        outcome = client.apply(plan, control=control)
        print(f"Changed {outcome.nodes_changed} nodes. Journal: {outcome.journal}")
    return zkch.IncompleteError.exit_code if plan.gaps else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("source", help="HOST[:PORT][/chroot], or a capture")
    parser.add_argument("--gone-host", action="append", default=[], help="it will never return")
    parser.add_argument("--apply", action="store_true", help="make the change")
    arguments = parser.parse_args()
    source = arguments.source
    try:
        client = zkch.Client(capture=source) if Path(source).exists() else zkch.Client(source)
        with client:
            return clean_up(client, arguments.gone_host, arguments.apply)
    except zkch.Error as error:
        print(f"cleanup_job: {error}", file=sys.stderr)
        if error.outcome is not None and error.outcome.journal is not None:
            print(f"cleanup_job: resume or undo {error.outcome.journal}", file=sys.stderr)
        return error.exit_code


if __name__ == "__main__":
    sys.exit(main())
