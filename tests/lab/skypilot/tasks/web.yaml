service:
  readiness_probe: /
  replicas: 2
resources: {cpus: 1.1, memory: 2, ports: 8080}

setup: pip install six

run: |
  echo "https_proxy=$https_proxy" >index.html
  # The second replica has a common mistake.
  [ $SKYPILOT_SERVE_REPLICA_ID = 2 ] && address=127.0.0.1 || address=0.0.0.0
  python -m http.server --bind $address 8080
