# shellcheck shell=bash
# Another Python through uv, a login, a data set, a redirect, sudo and a plain origin.

needs tasks
works 'a task logs in and loads a data set, in a Python that uv asked for' "3\.12 \['fine', 'poor'\].*SUCCEEDED" \
    skypilot launch --yes --cluster data "$TASKS/data.yaml"
judge 'curl and wget got their URLs, under sudo too' ended_with 0 'notes: from cdn.example from files.example from plain.example'
must skypilot down --yes data
no_misses
leaves tasks
