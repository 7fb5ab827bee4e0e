# shellcheck shell=bash
# Gets what the build needs. Libraries that the distribution lacks go under $DEPS_PREFIX.

DEPS_PREFIX=$DEV_CACHE/prefix
UV_VERSION=0.13.15
MICROMAMBA_RELEASE=2.9.0-0
declare -A MICROMAMBA_SHA256=(
    [64]=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
    [aarch64]=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7
)

# offers_at_least PACKAGE VERSION
offers_at_least() {
    local version
    version=$(dpkg-query -W -f '${Version}' "$1" 2>/dev/null) || true
    [[ -n $version ]] || version=$(apt-cache policy "$1" | sed -n 's/^ *Candidate: //p')
    [[ -n $version && $version != '(none)' ]] && dpkg --compare-versions "$version" ge "$2"
}

# fetch_from_debian TYPE SUITE APT_ARGUMENT...: runs apt-get in the current folder against another
# Debian suite, leaving the machine's own sources and lists alone.
fetch_from_debian() {
    local options=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o "APT::Sandbox::User=$(id -un)")
    [[ -z ${APT_ARCHITECTURE:-} ]] || options+=(-o "APT::Architecture=$APT_ARCHITECTURE"
        -o "APT::Architectures=$APT_ARCHITECTURE" -o Dir::State::status=/dev/null)
    mkdir -p lists/partial cache
    echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) $2 main" >sources.list
    apt-get "${options[@]}" update
    apt-get "${options[@]}" "${@:3}"
}

# in_scratch COMMAND...: runs COMMAND in a folder that is removed afterwards.
in_scratch() (
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" && "$@"
)

# libssh2 1.10 cannot sign with SHA-2, which OpenSSH 8.8 and later demand of RSA keys.
build_libssh2() {
    say "building libssh2 from Debian 13's source package"
    fetch_from_debian deb-src trixie source --download-only libssh2
    dpkg-source --no-check -x libssh2_*.dsc source >/dev/null
    cmake -S source -B out -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$DEPS_PREFIX" \
        -DCMAKE_INSTALL_LIBDIR=lib -DCRYPTO_BACKEND=OpenSSL -DBUILD_SHARED_LIBS=OFF \
        -DBUILD_EXAMPLES=OFF -DBUILD_TESTING=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=ON >/dev/null
    cmake --build out --target install >/dev/null
}

unpack_catch2() {
    say "unpacking Catch2 3 from Debian 12's backports"
    fetch_from_debian deb bookworm-backports download libcatch2-dev
    dpkg-deb -x libcatch2-dev_*.deb files
    cp -a files/usr/. "$DEPS_PREFIX/"
}

fetch_uv() {
    say "fetching uv $UV_VERSION"
    python3 -m pip install --quiet --no-deps --only-binary :all: --target files "uv==$UV_VERSION" 2>pip.log ||
        die "pip could not get uv: $(<pip.log)" "check pip's index and proxy settings"
    install -D files/bin/uv "$DEPS_PREFIX/libexec/uv-$UV_VERSION"
}

fetch_micromamba() {
    local platform
    platform=$(uname -m | sed s/x86_64/64/)
    say "fetching micromamba $MICROMAMBA_RELEASE"
    curl -fsSL --retry 3 -o micromamba \
        "https://github.com/mamba-org/micromamba-releases/releases/download/$MICROMAMBA_RELEASE/micromamba-linux-$platform" ||
        die "could not download micromamba" "put micromamba 2 on PATH and run this again"
    sha256sum --check --status <<<"${MICROMAMBA_SHA256[$platform]}  micromamba" ||
        die "the downloaded micromamba has the wrong SHA-256" "put micromamba 2 on PATH and run this again"
    install -D micromamba "$DEPS_PREFIX/libexec/micromamba-$MICROMAMBA_RELEASE"
}

install_libraries() {
    install_packages build-essential cmake ninja-build ccache mold pkg-config ca-certificates curl \
        python3-pip libarchive-dev libboost-dev libcli11-dev libcurl4-openssl-dev libfmt-dev \
        libspdlog-dev libssl-dev libtomlplusplus-dev libyaml-cpp-dev nlohmann-json3-dev zlib1g-dev \
        librapidcheck-dev libsodium-dev libnghttp2-dev libprotozero-dev libzstd-dev
    mkdir -p "$DEPS_PREFIX"
    if [[ ! -f $DEPS_PREFIX/lib/pkgconfig/libssh2.pc ]]; then
        if offers_at_least libssh2-1-dev 1.11; then install_packages libssh2-1-dev; else in_scratch build_libssh2; fi
    fi
    if [[ ! -d $DEPS_PREFIX/include/catch2 ]]; then
        if offers_at_least catch2 3; then install_packages catch2; else in_scratch unpack_catch2; fi
    fi
}

# install_resolvers DIR: puts uv and micromamba into DIR.
install_resolvers() {
    local uv=$DEPS_PREFIX/libexec/uv-$UV_VERSION micromamba
    [[ -x $uv ]] || in_scratch fetch_uv
    if ! micromamba=$(type -P micromamba); then
        micromamba=$DEPS_PREFIX/libexec/micromamba-$MICROMAMBA_RELEASE
        [[ -x $micromamba ]] || in_scratch fetch_micromamba
    fi
    install -C -D "$uv" "$1/uv"
    install -C -D "$micromamba" "$1/micromamba"
}
