bundle:
  pip: [six]
  apt: [hello]
  images: [registry.example/lab/tools:1]
head: 10.77.0.10
keep_free: 1GiB
settings:
  nofile: 16384
  dns: [10.77.0.10]
  proxy: http://lab:pass%2Dword@10.77.0.10:3128

kubernetes:
  version: 1.34.3
  image_repository: registry.example/k8s
  manifests: [with-sidecar.yaml]
  # All that follows is for lab machines, which share their host's kernel and disk.
  patches:
    cluster:
      etcd: {local: {imageTag: 3.5.16}}
      dns: {imageTag: v1.8.4}
    kubelet:
      failSwapOn: false
      imageGCHighThresholdPercent: 100
      evictionHard: {memory.available: 100Mi, nodefs.available: 200Mi, imagefs.available: 200Mi}
    kube_proxy:
      conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
    addons:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: kube-proxy, namespace: kube-system}
        spec:
          template:
            spec:
              containers:
                - name: kube-proxy
                  securityContext: {privileged: false, capabilities: {add: [NET_ADMIN]}}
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

nodes:
  - 10.77.0.[10-12]
