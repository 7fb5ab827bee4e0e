# Pasted from the proxy's page in the wiki.
kubernetes:
  pod_config:
    spec:
      hostNetwork: true
      initContainers:
      - name: wait
        image: busybox
        command: ["sh", "-c", "true"]
      containers:
      - env:
        - name: HTTP_PROXY
          value: http://me:secret@proxy.example:3128
        - name: HTTPS_PROXY
          value: http://me:secret@proxy.example:3128
        - name: http_proxy
          value: http://me:secret@proxy.example:3128
        - name: https_proxy
          value: http://me:secret@proxy.example:3128
        - name: NO_PROXY
          value: localhost,127.0.0.1,.cluster.local  # do not forget
        - name: OLLAMA_DEBUG
          value: "0"
        volumeMounts:
        - {name: data, mountPath: /data}
      volumes:
      - name: data
        hostPath: {path: /srv/data}
