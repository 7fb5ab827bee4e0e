resources: {cpus: 1, memory: 2}
run: echo first line
