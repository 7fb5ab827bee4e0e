# shellcheck shell=bash
# The head must not become a router. Every route is in place, so only its rules stand in the way.

needs cluster_with_pods
(
    enter_cgroup outside
    in_namespace "$LAB_OUTSIDE" setsid --fork "$BUILD_DIR/bin/sky-airgap" serve "$SITE/airgap.bundle" \
        --listen "$OUTSIDE_ADDRESS:80" </dev/null >/dev/null 2>&1
)
must ip -n "$LAB_OUTSIDE" route replace 10.0.0.0/8 via "$HEAD_PRODUCTION_ADDRESS"
must root_on 1 "ip route replace $OUTSIDE_ADDRESS via $HEAD"
ask_outside="curl -sS -m 2 --noproxy '*' $OUTSIDE_ADDRESS/healthz"

soon 'the head itself reaches its other network' '^ok ' on 0 "$ask_outside"
fails 'a blade does not' 28 'timed out' on 1 "$ask_outside"
fails 'a pod on a blade does not' 28 'timed out' in_pod worker "$ask_outside"
fails 'a pod on the head does not' 28 'timed out' in_pod on-head "$ask_outside"
fails 'nor does that network reach a blade' 28 '' in_namespace "$LAB_OUTSIDE" curl -s -m 2 --noproxy '*' 10.77.0.11:7480/healthz

must root_on 0 'iptables -t mangle -F SKY-AIRGAP'
works 'without the rules a blade would' '^ok ' on 1 "$ask_outside"
works 'and so would a pod' '^ok ' in_pod on-head "$ask_outside"
must root_on 0 'systemctl reload sky-airgap-network'
leaves cluster_with_pods
