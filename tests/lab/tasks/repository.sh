# shellcheck shell=bash
# A task whose needs are inside a repository: a submodule, a setup.py, a wheel index and git+https.

needs tasks
works 'a task clones, checks out and installs as written' 'tuned cpu from v2 from the submodule.*SUCCEEDED' \
    skypilot launch --yes --cluster repository "$TASKS/repository.yaml"
must skypilot down --yes repository
no_misses
leaves tasks
