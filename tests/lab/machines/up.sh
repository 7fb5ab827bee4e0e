# shellcheck shell=bash disable=SC2016
# From bare machines to a Ready cluster, with one command.

needs bare
works 'the blade starts with swap, a low limit and no container runtime' '^/swap.img.* 1024$' on 1 \
    '! command -v containerd && echo $(/sbin/swapon --noheadings) $(ulimit -Sn)'
must bundle

works 'up ends with a Ready cluster, and no fault' "blade1 +$BLADE +Ready.*head +$HEAD +Ready.*No fault found" \
    as_user up --accept-new --bundle /mnt/share/site/airgap.bundle
leaves cluster
