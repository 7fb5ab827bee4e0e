service:
  readiness_probe: /
  replicas: 2
resources: {cpus: 1.1, memory: 2, ports: 8080}
envs: {BIND: 0.0.0.0}

setup: pip install six

run: |
  echo "https_proxy=$https_proxy" >index.html
  python -m http.server --bind $BIND 8080
