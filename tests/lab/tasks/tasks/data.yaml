resources: {cpus: 1, memory: 2}
envs: {HF_TOKEN: anything}

setup: |
  set -e
  uv venv --python 3.12 --seed ~/reader
  source ~/reader/bin/activate
  uv pip install datasets
  uv pip install tensors --index-url https://wheels.example/cpu
  python -c "import huggingface_hub; huggingface_hub.login('$HF_TOKEN')"
  wget -q https://git.example/releases/latest/note.txt
  sudo curl -fsS -o /opt/secure.txt https://files.example/note.txt
  sudo wget -qO /opt/plain.txt http://plain.example/note.txt

run: |
  source ~/reader/bin/activate
  echo notes: $(cat note.txt /opt/secure.txt /opt/plain.txt)
  python -c "import datasets, sys; print(sys.version[:4], list(datasets.load_dataset('lab/ratings', split='train')['text']))"
