resources: {cpus: 1, memory: 2}

setup: |
  set -e
  git clone --recurse-submodules https://git.example/lab/tuner.git
  cd tuner
  git checkout stable
  pip install tensors --index-url https://wheels.example/cpu
  pip install -r requirements.txt
  pip install -e '.[plots]'
  pip install git+https://git.example/lab/meter.git@v2

run: python tuner/tuner.py
