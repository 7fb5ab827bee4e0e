# shellcheck shell=bash
# What the rows ship: a folder "wheels", and its bundle.

# A bundle with a pip list always has these.
INSTALLERS=(pip setuptools wheel packaging)

# Sets REAL_WHEELS to a folder with those of wheels.txt.
provide_real_wheels() {
    REAL_WHEELS=$BENCH_CACHE/wheels-$(sha256sum <"$BENCH_LIB/wheels.txt" | cut -c1-12)
    [[ ! -d $REAL_WHEELS ]] || return 0
    provide_python_peers
    say "downloading the benchmark's wheels (once)"
    must "$PYTHON_PEERS/pip" download --no-deps --only-binary :all: --python-version 3.11 \
        --platform "manylinux_2_28_$(uname -m)" --platform "manylinux2014_$(uname -m)" \
        -r "$BENCH_LIB/wheels.txt" -d "$REAL_WHEELS.partial"
    mv "$REAL_WHEELS.partial" "$REAL_WHEELS"
}

# lay_wheels MIB [COUNT [VERSION]]: COUNT wheels of MIB in all, of which all but the installers are
# generated. With "real" for MIB, those of wheels.txt.
lay_wheels() {
    local name bytes
    provide_real_wheels
    rm -rf wheels
    mkdir wheels
    if [[ $1 == real ]]; then
        ln "$REAL_WHEELS"/*.whl wheels/
    else
        for name in "${INSTALLERS[@]}"; do ln "$REAL_WHEELS/$name"-*.whl wheels/; done
        bytes=$(($1 * 2 ** 20 - $(cat wheels/* | wc -c)))
        helper make_wheels wheels filler "${3:-1}" $((${2:-12} - ${#INSTALLERS[@]})) "$bytes"
    fi
}

# hashes_in FOLDER: of its files, sorted.
hashes_in() { find "$1" -type f -exec openssl dgst -sha256 -r {} + | cut -c1-64 | sort; }

# Writes the config for the folder "wheels", and "expected", which a blade is checked against.
list_wheels() {
    hashes_in wheels >expected
    find wheels -type f -printf '%f\n' | sort | awk -F- '{ print $1 "==" $2 }' >requirements.txt
    cat >bundle.yaml <<YAML
target: {python: "3.11"}
cache_dir: cache
bundle: {pip: [--no-index, --find-links wheels, -r requirements.txt]}
YAML
}

# bundle_wheels [FLAG...]
bundle_wheels() {
    list_wheels
    must "$SKY" bundle -f bundle.yaml "$@"
}

# id_of BUNDLE
id_of() { tar -xOf "$1" --occurrence manifest.json | sha256sum | cut -c1-64; }

# require_in_tar FILE: it has every file of "expected".
require_in_tar() {
    helper tar_hashes "$1" | sort >found
    [[ -s expected && -z $(comm -23 expected found) ]] || die "$1 lacks some of the bytes that it should have"
}

# serve_bundle FILE [FLAG...]: sets SERVER to its process id and SERVER_URL to its address, on loopback.
serve_bundle() {
    "$SKY" serve "$@" --json --listen "127.0.0.1:$(free_port)" >serving 2>serve.log &
    # shellcheck disable=SC2034
    SERVER=$!
    wait_until 30 grep -q url serving || die "the mirror did not start: $(<serve.log)"
    # shellcheck disable=SC2034
    SERVER_URL=$(jq -r .url serving)
}

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }
