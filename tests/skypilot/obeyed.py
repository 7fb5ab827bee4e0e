"""Says, for each config, whether the installed SkyPilot makes working pods of it."""

import os
import re
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import httpx
import requests  # type: ignore[import-untyped, unused-ignore]
import sky
from sky import skypilot_config
from sky.provision.kubernetes import utils as kubernetes_utils
from sky.utils import common_utils, config_utils, controller_utils, schemas

BLADE = "10.0.0.11"
API = "10.96.0.1"
REPLICA = "http://10.244.1.7:8080"


def check_controllers() -> None:
    for controller in controller_utils.Controllers:
        (resources,) = controller_utils.get_controller_resources(controller, [sky.Resources()])
        assert str(resources.cloud) == "Kubernetes", resources
        assert float(resources.cpus.rstrip("+")) == 1, resources.cpus
        assert float(resources.memory) == 4, resources.memory


def merged_pod(config: dict[str, Any]) -> dict[str, Any]:
    """The config laid over the fields of SkyPilot's pod template that it meets."""
    container = {
        "name": "ray-node",
        "imagePullPolicy": "Always",
        "env": [{"name": "SKYPILOT_POD_NODE_TYPE", "value": "head"}],
        "volumeMounts": [{"name": "dshm", "mountPath": "/dev/shm"}],
    }
    pod = {"spec": {"containers": [container], "volumes": [{"name": "dshm", "emptyDir": {}}]}}
    config_utils.merge_k8s_configs(pod, config["kubernetes"]["pod_config"])
    valid, complaint = kubernetes_utils.check_pod_config(pod)
    assert valid, complaint
    return pod["spec"]


def environment_of(container: dict[str, Any]) -> dict[str, str]:
    """As the kubelet expands it."""
    found = {"KUBERNETES_SERVICE_HOST": API}
    for variable in container["env"]:
        assert variable["name"] not in found, variable
        if "valueFrom" in variable:
            assert variable["valueFrom"] == {"fieldRef": {"fieldPath": "status.hostIP"}}
        value = variable.get("value", BLADE)
        found[variable["name"]] = re.sub(r"\$\((\w+)\)", lambda name: found[name[1]], value)
    # 0.9.3 writes the values into a script, unescaped.
    assert not re.search(r'["$`\\\n]', "".join(found.values())), found
    return found


def verdict_on_proxy(environment: dict[str, str]) -> str:
    with mock.patch.dict(os.environ, environment):
        client = httpx.AsyncClient(base_url=REPLICA)
        if client._transport_for_url(httpx.URL(REPLICA)) is not client._transport:
            return "the load balancer uses the proxy"
        for url in (REPLICA, f"https://{API}", environment["PIP_INDEX_URL"]):
            assert not requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url))
        outside = requests.utils.get_environ_proxies("https://outside.example")
        assert outside.get("https") == environment.get("HTTPS_PROXY")
    return "obeyed"


def verdict(path: Path) -> str:
    os.environ["SKYPILOT_CONFIG"] = str(path)
    skypilot_config.safe_reload_config()
    config = dict(skypilot_config.to_dict())
    common_utils.validate_schema(config, schemas.get_config_schema(), skip_none=False)
    check_controllers()
    spec = merged_pod(config)
    (container,) = spec["containers"]
    assert (container["name"], container["imagePullPolicy"]) == ("ray-node", "IfNotPresent")
    mounts = sorted(mount["name"] for mount in container["volumeMounts"])
    assert mounts == sorted(volume["name"] for volume in spec["volumes"]), mounts
    assert {"dshm", "sky-airgap-pod", "sky-airgap-apt", "sky-airgap-shared"} <= set(mounts)
    environment = environment_of(container)
    assert environment["UV_DEFAULT_INDEX"] == f"http://{BLADE}:7480/pypi/simple/"
    assert environment.get("OLLAMA_DEBUG", "0") == "0"
    return verdict_on_proxy(environment)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(f"{Path(argument).name}: {verdict(Path(argument))}", flush=True)
