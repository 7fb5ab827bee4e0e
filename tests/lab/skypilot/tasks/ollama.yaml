envs:
  MODEL: smollm:lab

service:
  readiness_probe: /api/version
  replicas: 2

resources:
  cpus: 0.5
  memory: 2
  ports: 11434

setup: conda create -y -n ollama 'ollama=*=cpu*'

# There is no 'ollama pull': each pod has the blade's copy of the model.
run: |
  conda activate ollama
  OLLAMA_HOST=0.0.0.0 ollama serve &
  until ollama list; do sleep 1; done
  ollama run $MODEL '' </dev/null
  wait
