# An OpenAI-compatible endpoint, with one GPU for each replica.
envs:
  MODEL: Qwen/Qwen2.5-7B-Instruct

service:
  readiness_probe: /health
  replicas: 5

resources:
  accelerators: A100:1 # As 'sky-airgap cluster status' names yours.
  ports: 8000

setup: |
  uv venv --python 3.12 --seed ~/vllm
  source ~/vllm/bin/activate
  uv pip install vllm

run: |
  source ~/vllm/bin/activate
  vllm serve $MODEL --host 0.0.0.0 --port 8000
