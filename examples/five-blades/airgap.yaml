# A head with two interfaces and five blades on its private LAN, serving language models.
#
#   sky-airgap up
#   sky serve up ollama.yaml
version: 1

mirror_https: true # Tasks fetch what is bundled by its usual URL.

bundle:
  skypilot: latest # The lock holds the release until 'sky-airgap bundle --update skypilot'.
  tasks:
    - ollama.yaml
    # - vllm.yaml # For blades with NVIDIA GPUs.

head: 172.30.10.1
ssh: {user: ubuntu}
nodes:
  - 172.30.10.[11-15]

settings:
  nofile: 1048576

kubernetes:
  version: 1.34.3
