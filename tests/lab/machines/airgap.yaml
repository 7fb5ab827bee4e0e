# The README's file, with dns, ntp and proxy.
bundle:
  skypilot: {version: latest, config: sky-config.yaml}
  tasks: [serve.yaml]
  pip: [six]
  images: [registry.example/lab/tools:1]
head: 10.77.0.10
ssh: {user: ops}
nodes:
  - 10.77.0.[10-11]
settings:
  nofile: 1048576
  dns: [10.77.0.10]
  ntp: [time.lab.example]
  proxy: http://lab:pass%2Dword@10.77.0.10:3128

kubernetes:
  version: 1.34.3
  # All that follows is for the lab's images, and for User-Mode Linux, which has one CPU and no cpuset.
  image_repository: registry.example/k8s
  patches:
    cluster:
      etcd: {local: {imageTag: 3.5.16}}
      dns: {imageTag: v1.8.4}
    init: {nodeRegistration: {ignorePreflightErrors: [NumCPU, SystemVerification]}}
    join: {nodeRegistration: {ignorePreflightErrors: [SystemVerification]}}
    addons:
      # This CoreDNS is older than one word in kubeadm's Corefile.
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: coredns, namespace: kube-system}
        data:
          Corefile: |
            .:53 {
              errors
              health
              ready
              kubernetes cluster.local
              forward . /etc/resolv.conf
              loop
            }
