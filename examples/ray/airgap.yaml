# Ray on a head and three blades. scripts/demo runs this file.
version: 1
target: {python: "3.10"}

bundle:
  conda: [python=3.10]
  pip: ["ray[default]"]
  apt: [rsync, lsof, jq]
install:
  apt: [rsync]
  runtime: true

head: 10.77.0.10
ssh: {user: ops, key: ~/.ssh/id_ed25519}
nodes:
  - 10.77.0.[10-13]
keep_free: 1GiB

settings:
  nofile: 16384
  dns: [10.77.0.10]
