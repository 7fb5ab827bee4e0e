num_nodes: 2
resources: {cpus: 1.1, memory: 2} # Too much for both to be on one blade.

setup: |
  set -e
  conda create -y -n x python=3.9
  conda activate x
  pip install msgpack
  sudo apt-get update
  sudo apt-get install -y hello

run: |
  conda activate x
  versions=$(python -c 'import sys, msgpack; print("python %d.%d, msgpack" % sys.version_info[:2], msgpack.__version__)')
  echo "rank $SKYPILOT_NODE_RANK: $versions, $(hello)"
  echo "rank $SKYPILOT_NODE_RANK: raylet" $(grep 'open files' /proc/$(pgrep -xo raylet)/limits | grep -oE '[0-9]+')
