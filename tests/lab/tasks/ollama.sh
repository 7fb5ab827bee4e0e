# shellcheck shell=bash
# The example's service, which pulls its model by the usual name.

needs tasks
must skypilot serve up --yes --service-name llama "$TASKS/ollama.yaml"
await 600 replicas_listen llama 11434
within 300 'the replicas become READY' 'llama .* READY +2/2' skypilot serve status llama
within 300 'Ollama answers through the endpoint' 'Paris' on 0 "curl -sS --max-time 240 $(endpoint_of llama)/api/generate -d '{\"model\": \"smollm:lab\",
    \"prompt\": \"What is the capital of France?\", \"stream\": false, \"options\": {\"temperature\": 0, \"num_predict\": 12}}'"
pod=$(pods_of llama- | head -n 1)
works "the task's own 'ollama pull' succeeded" 'success' in_pod "$pod" 'grep -rhao success ~/sky_logs'
works 'it made no copy of the weights' '^[0-9]{1,3}\s' in_pod "$pod" 'du -sk ~/.ollama'
works 'into an empty store, it gets all from the mirror' 'smollm:lab' in_pod "$pod" "set -e
    export PATH=~/miniconda3/envs/ollama/bin:\$PATH OLLAMA_HOST=127.0.0.1:11500 OLLAMA_MODELS=/tmp/pulled
    ollama serve >/dev/null 2>&1 &
    trap \"kill \$!\" EXIT
    for _ in {1..30}; do ollama list >/dev/null 2>&1 || sleep 1; done
    ollama pull smollm:lab 2>/tmp/pull.log || tail -c 300 /tmp/pull.log
    ollama list"
remove_service llama
no_misses
leaves tasks
