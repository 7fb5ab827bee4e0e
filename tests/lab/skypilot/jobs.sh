# shellcheck shell=bash
# The jobs controller sees a job end only when its internet check passes.

needs skypilot
must skypilot jobs launch --yes --detach-run --name managed "$TASKS/quick.yaml"
await 300 has_pods managed-
await 300 has_no_pods managed-
within 240 'a managed job is seen to succeed' $'\n[0-9]+ [^\n]* managed [^\n]* SUCCEEDED' skypilot jobs queue
grep -E '^[0-9]+ ' <<<"$OUTPUT" | tr -s ' ' | sed 's/^/      /' || true
remove_controllers
leaves skypilot
