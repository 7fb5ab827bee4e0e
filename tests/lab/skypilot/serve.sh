# shellcheck shell=bash disable=SC2016
# A real model behind the load balancer, with a replica on each blade.

needs skypilot
must skypilot serve up --yes --service-name chat "$TASKS/chat.yaml"
await 900 replicas_listen chat 8080
within 300 'both replicas become READY, as sky serve status shows' 'chat .* READY +2/2' skypilot serve status chat
works 'there is a replica on each blade' '^blade1 blade2$' nodes_of chat-
endpoint=$(endpoint_of chat)
# A first answer can take minutes on busy cores, and an abandoned request still occupies its replica.
within 300 'the model answers through the endpoint' 'Paris' on 0 "curl -sS --max-time 240 -d 'What is the capital of France?' $endpoint"

# The way that the guide gives for colleagues.
must on 0 "sudo systemd-run --collect --unit sky-endpoint -p DynamicUser=yes socat TCP-LISTEN:8000,bind=$HEAD_PRODUCTION_ADDRESS,fork,reuseaddr TCP:$endpoint"
within 300 "a colleague reaches it at the head's production address" 'Paris' \
    in_namespace "$LAB_OUTSIDE" curl -sS --noproxy '*' --max-time 240 -d 'What is the capital of France?' "$HEAD_PRODUCTION_ADDRESS:8000"
must root_on 0 'systemctl stop sky-endpoint'

for pod in $(pods_of chat-); do
    works 'a replica holds no copy of the weights' '^[0-9]{1,3}\s' in_pod "$pod" 'du -sk ~/.cache/huggingface'
    echo "      its model cache takes ${OUTPUT%%[[:space:]]*} KiB"
done
fails 'the weights are read-only' 1 'Read-only' in_pod "$pod" 'sudo touch /mnt/sky-airgap/huggingface/x'
remove_service chat
leaves skypilot
