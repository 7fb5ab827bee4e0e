"""Asks each Ray worker node for its name, its open-file limit and a name's address.

Usage: report.py HEAD_ADDRESS:PORT NAME
"""

import resource
import socket
import sys

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


def describe_node(name: str) -> str:
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    address = socket.gethostbyname(name)
    return f"{socket.gethostname()}: open-file limit {limit}, {name} is {address}"


def main(head: str, name: str) -> None:
    ray.init(address=head, logging_level="warning")
    task = ray.remote(describe_node)
    answers = [
        task.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote(name)
        for node in ray.nodes()
        if "node:__internal_head__" not in node["Resources"]
    ]
    print("\n".join(sorted(ray.get(answers, timeout=120))))


if __name__ == "__main__":
    main(*sys.argv[1:])
