# shellcheck shell=bash disable=SC2016
# Serving with a proxy in the pods, and doctor on a replica that is stuck.

needs skypilot
if ! has_pods sky-serve-controller-; then
    must skypilot serve up --yes --service-name earlier "$TASKS/web.yaml"
    remove_service earlier
fi
write_config "$VERSION" "proxy: $LAB_PROXY"
must at_site node setup
works 'sky config adds the proxy, and names the controller to recreate' 'HTTPS_PROXY.*sky down sky-serve-controller-' as_user sky config
remove_controllers
must skypilot api stop
must skypilot serve up --yes --service-name web "$TASKS/web.yaml"
# The load balancer asks every 20 s, so it meets a controller that is slow to answer.
controller=$(pods_of sky-serve-controller-)
await 120 in_pod "$controller" ': </dev/tcp/127.0.0.1/20001 </dev/tcp/127.0.0.1/30001'
works "the service's controller is held still for 30 s" '^T$' in_pod "$controller" 'set -e
    pid=$(grep -oP "Started server process \[\K\d+" ~/.sky/serve/web/controller.log)
    kill -STOP "$pid" && sleep 30
    cut -d " " -f 3 "/proc/$pid/stat"
    kill -CONT "$pid"'
await 480 replicas_listen web 8080
within 300 'with a proxy, the sound replica becomes READY' 'web .* READY +1/2' skypilot serve status web
within 300 'a request passes the load balancer, to a replica that has the proxy' "^https_proxy=http://lab:" on 0 "curl -sS --max-time 20 $(endpoint_of web)"
fails "nothing inside the cluster went to the proxy" 1 '^$' root_on 0 "grep -E '(GET|POST|HEAD|CONNECT) (http://)?10\.(244|96)\.' /var/log/lab-proxy.log"
within 300 'doctor says why the other stays STARTING' '^replica-on-loopback$' sky_faults
