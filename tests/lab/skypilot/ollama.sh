# shellcheck shell=bash disable=SC2016
# An Ollama service, with the real program.

needs skypilot
must kubectl cordon blade2
must skypilot serve up --yes --service-name llama "$TASKS/ollama.yaml"
await 600 replicas_listen llama 11434
within 300 'the Ollama replicas become READY' 'llama .* READY +2/2' skypilot serve status llama
within 300 'Ollama answers through the endpoint' 'Paris' on 0 "curl -sS --max-time 240 $(endpoint_of llama)/api/generate -d '{\"model\": \"smollm:lab\",
    \"prompt\": \"What is the capital of France?\", \"stream\": false, \"options\": {\"temperature\": 0, \"num_predict\": 12}}'"
works "'ollama run' knows the model by its usual name" '[A-Za-z]+ [a-z]+' \
    in_pod "$(pods_of llama- | head -n 1)" 'miniconda3/envs/ollama/bin/ollama run smollm:lab "Say hello." 2>/dev/null'

# Both replicas are on one blade, and have loaded the model.
for pod in $(pods_of llama-); do
    must in_pod "$pod" 'miniconda3/envs/ollama/bin/ollama run smollm:lab "Say hello."'
    works 'a replica holds no copy of the weights' '^[0-9]{1,3}\s' in_pod "$pod" 'du -sk ~/.ollama'
done
weights=$(in_pod "$pod" 'stat -L -c %s ~/.ollama/models/blobs/* | sort -n | tail -n 1')
works 'the two replicas are on one blade' '^blade1 blade1$' nodes_of llama-
works "that blade's disk has the weights once" '^1$' root_on 1 "find / /var/lib/containerd -xdev -type f -size ${weights}c -printf '%i\\n' | sort -u | wc -l"
echo "      two replicas share $((weights >> 20)) MiB of weights"
works "'ollama pull' gets a copy from the mirror, under a longer name" 'library/smollm:lab' in_pod "$pod" 'set -e
    export PATH=~/miniconda3/envs/ollama/bin:$PATH OLLAMA_HOST=127.0.0.1:11500 OLLAMA_MODELS=/tmp/pulled
    ollama serve >/dev/null 2>&1 &
    trap "kill $!" EXIT
    for _ in {1..30}; do ollama list >/dev/null 2>&1 || sleep 1; done
    mirror=${HF_ENDPOINT#http://}
    ollama pull --insecure "${mirror%/hf}/library/smollm:lab" 2>/tmp/pull.log || tail -c 300 /tmp/pull.log
    ollama list'
remove_service llama
must kubectl uncordon blade2
leaves skypilot
