resources: {cpus: 0.5, memory: 2, ports: 11500}
service: {readiness_probe: /api/tags, replicas: 2}
envs:
  MODEL: smollm:lab
  OLLAMA_HOST: 0.0.0.0:11500

setup: |
  curl -fsSL https://vendor.example/install.sh | sudo sh
  ollama serve &
  until ollama list; do sleep 1; done
  ollama pull $MODEL
  kill $!

run: ollama serve
