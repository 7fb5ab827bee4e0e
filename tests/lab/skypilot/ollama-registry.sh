# shellcheck shell=bash
# The model smollm:lab, made by the real Ollama from a small real model, in the lab's registry.

OLLAMA_MODEL_DIR=$DEV_CACHE/ollama-model-$(sha256sum <"${BASH_SOURCE[0]}" | cut -c1-12)

download_smollm() {
    local file
    mkdir source
    for file in config.json generation_config.json model.safetensors special_tokens_map.json tokenizer.json tokenizer_config.json; do
        curl -fsSL --retry 3 -o "source/$file" \
            "${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/$file"
    done
    cat >source/Modelfile <<'END'
FROM .
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER temperature 0
PARAMETER num_ctx 2048
PARAMETER num_predict 128
END
}

# For a network namespace of its own, since Ollama may dial out.
create_smollm() {
    ip link set lo up
    ollama serve >ollama.log 2>&1 &
    # shellcheck disable=SC2064
    trap "kill $!; wait" EXIT
    wait_until 60 ollama list || die "Ollama did not start: $(<ollama.log)"
    ollama create smollm:lab --file source/Modelfile 2>create.log || die "ollama create failed: $(tail -n 3 create.log)"
}

make_ollama_model() (
    say "making the lab's Ollama model (once)"
    rm -rf "$OLLAMA_MODEL_DIR"
    mkdir -p "$OLLAMA_MODEL_DIR/work"
    cd "$OLLAMA_MODEL_DIR/work" || exit
    MAMBA_ROOT_PREFIX=$PWD/mamba "$BUILD_DIR/libexec/sky-airgap/micromamba" create --quiet --yes --prefix "$PWD/conda" \
        --channel conda-forge 'ollama=*=cpu*'
    download_smollm
    env -i HOME="$PWD" PATH="$PWD/conda/bin:$PATH" unshare --net \
        bash -euc "$(declare -f die wait_until create_smollm); create_smollm" || exit
    mv .ollama/models ..
    cd .. && rm -rf work
)

# `ollama push` would have to run where it can reach the registry, and so the internet.
push_ollama_model() {
    local store=$OLLAMA_MODEL_DIR/models repository=http://$REGISTRY_ADDRESS/v2/library/smollm digest upload
    local manifests=("$store"/manifests/*/library/smollm/lab) call=(curl -fsS --noproxy '*' -o /dev/null)
    for digest in $(jq -r '.config.digest, .layers[].digest' "${manifests[0]}"); do
        "${call[@]}" --head "$repository/blobs/$digest" 2>/dev/null && continue
        upload=$("${call[@]}" -X POST -w '%header{location}' "$repository/blobs/uploads/")
        "${call[@]}" -H 'Content-Type: application/octet-stream' -T "$store/blobs/${digest/:/-}" "$upload&digest=$digest"
    done
    "${call[@]}" -H "Content-Type: $(jq -r .mediaType "${manifests[0]}")" -T "${manifests[0]}" "$repository/manifests/lab"
}

# Needs the registry of serve_registry. The bundler then finds the model as ollama:smollm:lab.
serve_ollama_model() {
    [[ -d $OLLAMA_MODEL_DIR/models ]] || make_ollama_model
    push_ollama_model
    export SKY_AIRGAP_OLLAMA_REGISTRY=http://$REGISTRY_ADDRESS
}
