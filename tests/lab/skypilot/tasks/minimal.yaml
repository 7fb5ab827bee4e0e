resources: {cpus: 1, memory: 2, image_id: "docker:registry.example/lab/tools:1"}
run: |
  echo first line
  python3 --version
