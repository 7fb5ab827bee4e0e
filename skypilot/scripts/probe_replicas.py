"""Runs in a serve controller. Probes each STARTING replica, and prints the results as JSON."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import requests  # type: ignore[import-untyped]
from sky.serve import serve_state


def connection_to(host: str, port: int) -> str:
    try:
        socket.create_connection((host, port), timeout=5).close()
    except ConnectionRefusedError:
        return "refused"
    except OSError:
        return "silent"
    return "open"


def probe(service: str, replica: int, address: str, spec: Any) -> dict[str, Any]:
    url = (address if "://" in address else f"http://{address}") + spec.readiness_path
    parts = urlsplit(url)
    host, port = parts.hostname or "", parts.port or 80
    proxies = requests.utils.get_environ_proxies(url)
    found = {
        "service": service,
        "replica": replica,
        "host": host,
        "port": port,
        "path": spec.readiness_path,
        "proxied": "http" in proxies or "all" in proxies,
        "connection": connection_to(host, port),
        "status": 0,
    }
    if found["connection"] == "open" and not found["proxied"]:
        try:
            found["status"] = requests.request(
                "GET" if spec.post_data is None else "POST",
                url,
                json=spec.post_data,
                headers=spec.readiness_headers,
                timeout=min(spec.readiness_timeout_seconds, 30),
            ).status_code
        except requests.RequestException:
            pass
    return found


def main() -> None:
    starting = []
    for service in (record["name"] for record in serve_state.get_services()):
        for info in serve_state.get_replica_infos(service):
            if info.status.value == "STARTING" and (address := info.url):
                spec = serve_state.get_spec(service, info.version)
                starting.append((service, info.replica_id, address, spec))
    with ThreadPoolExecutor(32) as pool:
        print(json.dumps(list(pool.map(lambda arguments: probe(*arguments), starting))))


main()
