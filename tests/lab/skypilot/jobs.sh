# shellcheck shell=bash
# The jobs controller sees a job end only when its internet check passes.

must skypilot jobs launch --yes --detach-run --name managed "$TASKS/quick.yaml"
await 300 has_pods managed-
await 300 has_no_pods managed-
within 120 'a managed job is seen to succeed' 'managed .*SUCCEEDED' skypilot jobs queue
remove_controllers
