# Ten replicas of a language model, on CPUs. bundle.tasks finds the program and the model here.
envs:
  MODEL: codellama:7b

service:
  readiness_probe: /api/version
  replicas: 10

resources:
  cpus: 4
  memory: 8
  ports: 11434

setup: conda create -y -n ollama 'ollama=*=cpu*'

run: |
  conda activate ollama
  OLLAMA_HOST=0.0.0.0 ollama serve &
  until ollama list; do sleep 1; done
  ollama pull $MODEL
  ollama run $MODEL '' </dev/null
  wait
