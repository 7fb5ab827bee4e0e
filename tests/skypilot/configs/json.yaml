{
    "jobs": {"controller": {"resources": {"any_of": [{"cloud": "Kubernetes"}]}}},
    "kubernetes": {
        "pod_config": {
            "spec": {"containers": [{"env": [{"name": "OLLAMA_DEBUG", "value": "0"}]}]}
        }
    }
}
