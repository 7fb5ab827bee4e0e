"""Waits in the switch's namespace for something to happen on the rack, and prints when it did."""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path

STEP_SECONDS = 0.05


def received_bytes(port: str) -> int:
    lines = (line.split() for line in Path("/proc/net/dev").read_text().splitlines())
    # What the switch has sent through a port is what the machine has received.
    return next(int(words[9]) for words in lines if words[0] == f"{port}:")


def has_received(port: str, total_bytes: int) -> bool:
    return received_bytes(port) >= total_bytes


def is_serving(address: str, bundle_id: str) -> bool:
    connection = HTTPConnection(address, 7480, timeout=1)
    try:
        connection.request("GET", "/healthz")
        return bundle_id.encode() in connection.getresponse().read()
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patience", type=float, required=True, help="in seconds")
    parser.add_argument("--while", dest="pid", required=True, help="fail once this has ended")
    events = parser.add_subparsers(dest="event", required=True)
    received = events.add_parser("received")
    received.add_argument("port")
    received.add_argument("size_bytes", type=int)
    serving = events.add_parser("serving")
    serving.add_argument("bundle_id")
    serving.add_argument("addresses", nargs="+")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    deadline = time.monotonic() + args.patience
    conditions: list[Callable[[], bool]] = (
        [partial(has_received, args.port, received_bytes(args.port) + args.size_bytes)]
        if args.event == "received"
        else [partial(is_serving, address, args.bundle_id) for address in args.addresses]
    )
    # Only the last one's time counts, so one is polled at a time.
    for condition in conditions:
        while True:
            hopeless = time.monotonic() > deadline or not Path("/proc", args.pid).exists()
            if condition():
                break
            if hopeless:
                sys.exit(1)
            time.sleep(STEP_SECONDS)
    print(f"{time.time():.6f}")


if __name__ == "__main__":
    main()
