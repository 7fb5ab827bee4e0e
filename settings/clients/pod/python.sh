#!/bin/bash
# Written by sky-airgap. As "python3.12" and the like, this stands last on a pod's PATH, where
# `uv venv --python 3.12` finds it. Its first call has conda install that Python from the mirror.
name=${0##*/}
prefix=$HOME/.sky-airgap-$name
(
    flock 9
    [[ ! -e $prefix/ready ]] || exit 0
    rm -rf "$prefix"
    conda create --quiet --yes --prefix "$prefix" "python=${name#python}" </dev/null >&2 && : >"$prefix/ready"
) 9>"$prefix.lock" || exit
exec "$prefix/bin/$name" "$@"
