version: 1
target: {os: debian-12, arch: x86_64, python: "3.11", glibc: "2.36"}
cache_dir: cache
keep_free: 0
trust: [release.pub]
bundle:
  pip: [--no-index, --find-links wheels, tiny]
  files: [data]
head: 192.0.2.1
ssh: {user: ubuntu}
nodes: ["192.0.2.[11-12]", {host: gpu1, port: 2222}]
settings:
  nofile: 65536
  proxy: http://proxy.example:3128
  no_proxy: [.corp.example]
  dns: [192.0.2.1]
  fuse: true
