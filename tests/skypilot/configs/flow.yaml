serve: {controller: {resources: {cpus: 1+}}}  # small
kubernetes: {pod_config: {spec: {containers: [{env: [{name: OLLAMA_DEBUG, value: '0'}]}]}}}
