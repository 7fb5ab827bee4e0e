# Only this manifest names the helper image.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: with-sidecar}
spec:
  selector: {matchLabels: {app: with-sidecar}}
  template:
    metadata: {labels: {app: with-sidecar}}
    spec:
      terminationGracePeriodSeconds: 1
      initContainers:
        - {name: init, image: "registry.example/lab/tools:1", imagePullPolicy: Always, command: ["true"]}
        - {name: sidecar, image: "registry.example/lab/helper:1", imagePullPolicy: Always, restartPolicy: Always}
      containers:
        - {name: main, image: "registry.example/lab/helper:1", imagePullPolicy: Always}
