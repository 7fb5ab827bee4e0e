# shellcheck shell=bash disable=SC2016
# Each setting is overruled in turn. Setup must fail, and name the file that wins.

# overruled PROMISE REGEX FILE LINE...: the file is new, and is taken away again.
overruled() {
    put 1 "${@:3}"
    must root_on 1 'systemctl daemon-reload'
    fails "$1" 1 "$2.*$3:[0-9]+ overrules" at_site node setup
    judge 'it does not say "Set up"' lacks 'Set up' 1
    must root_on 1 "rm $3 && systemctl daemon-reload"
}

new_blade
install_set chrony
put 1 /etc/chrony/sources.d/pools.sources 'server 10.77.0.99 iburst nts prefer'
put 1 /etc/kubernetes/admin.conf "clusters: [{cluster: {server: 'https://api.lab.example:6443'}}]"
must root_on 1 'echo no_proxy=wiki.example >>/etc/environment'
configure "settings: {nofile: 16384, dns: [$HEAD], ntp: [time.lab.example], proxy: '$LAB_PROXY', no_proxy: ['fd00::/8']}"
works 'an IPv6 range is left out of no_proxy, with a note' 'leaves out fd00::/8.*Set up 1 node' at_site node setup
works "chrony follows our server at once, beside the site's NTS source" "\\^,\\*,$HEAD" on 1 'chronyc -nc sources'
works "a service goes straight to a kubeconfig's server, and to the site's own exceptions" 'api.lab.example,wiki.example$' \
    in_service 1 'printenv NO_PROXY'
judge 'and has no IPv6 range' lacks fd00

overruled 'a lower limit for logins' 'limit-not-granted' /etc/security/limits.d/99-site.conf '* - nofile 5000'
overruled 'a lower limit for services' 'a new systemd service' /etc/systemd/system.conf.d/site.conf '[Manager]' DefaultLimitNOFILE=5000
overruled 'another proxy for shells' 'not-in-effect.*a login' /etc/profile.d/proxy.sh 'export https_proxy=http://old.example:80'
overruled 'another proxy for apt' "apt's proxy" /etc/apt/apt.conf.d/99proxy 'Acquire::http::Proxy "http://old.example";'
put 1 /etc/profile.d/more.sh 'export no_proxy=$no_proxy,more.example'
works 'a script that only adds to no_proxy is no fault' 'Nothing changed' at_site node setup

must root_on 1 "cp /etc/nsswitch.conf . && sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf"
fails 'a resolver that asks no DNS server' 1 'nsswitch.conf:[0-9]+ overrules settings.dns' at_site node status
must root_on 1 'cp nsswitch.conf /etc/'
must root_on 1 "sed -i '1i 127.0.0.9 head' /etc/hosts"
NODES="$HEAD, $BLADE" configure "settings: {dns: [$HEAD]}"
fails 'a stale line in /etc/hosts' 1 '/etc/hosts:1 overrules settings.hosts' at_site node setup

configure "settings: {ntp: [time.lab.example]}"
put 1 /etc/chrony/conf.d/zz-site.conf 'authselectmode require'
must root_on 1 'systemctl restart chrony'
fails 'a chrony that may follow only authenticated servers' 1 'chrony follows no server.*zz-site.conf:1 overrules' at_site node setup
