# shellcheck shell=bash disable=SC2016
# Host keys and ways to log in, against the real sshd.

# preview_as SSH_SECTION [PREFIX]: a dry run on blade1 alone.
preview_as() {
    on 0 "printf '%s\n' 'nodes: [10.77.0.11]' 'ssh: {$1}' 'settings: {fuse: true}' >one.yaml
        ${2:-} sky-airgap node setup --dry-run -f one.yaml"
}
# answering ANSWER: the same, on a terminal.
answering() { on 0 "echo $1 | script -qec 'sky-airgap node setup --dry-run -f one.yaml' /dev/null"; }

fingerprint=$(root_on 1 'ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub' | cut -d' ' -f2)
fails 'an unknown host is refused when nobody can confirm it' 1 'host-key-unknown' preview_as ''
judge 'its real fingerprint is shown' grep -qF "$fingerprint" <<<"$OUTPUT"
fails 'on a terminal, "no" refuses it' 1 'Trust it\?.*host-key-unknown' answering n
works 'on a terminal, "yes" trusts it' 'Trust it\?.*Dry run' answering y
works 'OpenSSH then knows the host too' '^blade1$' on 0 'ssh -o StrictHostKeyChecking=yes 10.77.0.11 hostname'
fails '--accept-new never takes a changed key' 1 'host-key-changed.*wrong_hosts:1' on 0 \
    'echo "10.77.0.11 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >wrong_hosts
    printf "nodes: [10.77.0.11]\nssh: {known_hosts: wrong_hosts}\n" >one.yaml
    sky-airgap node setup -f one.yaml --accept-new'

must on 0 "ssh-keygen -q -t rsa -b 2048 -N '' -f rsa && ssh-keygen -q -t ecdsa -N '' -f ecdsa &&
    ssh-keygen -q -t ed25519 -N passphrase -f locked && ssh-keygen -q -t ed25519 -N '' -f stranger &&
    cat rsa.pub ecdsa.pub | ssh 10.77.0.11 'mkdir .ssh && cat >.ssh/authorized_keys'"
works 'root logs in with no sudo' 'Dry run' preview_as 'user: root'
works 'an RSA key logs in' 'Dry run' preview_as 'key: rsa'
works 'a key in ssh-agent logs in' 'Dry run' preview_as 'key: stranger' \
    'ssh-agent sh -c '\''ssh-add -q ecdsa && "$@"'\'' -'
fails 'a key that is not authorised is named' 1 'login-refused.*stranger was refused' preview_as 'key: stranger'
fails 'a key with a passphrase is told apart' 1 'locked has a passphrase' preview_as 'key: locked'
fails 'a user who may not sudo is told so' 1 'sudo-refused.*NOPASSWD' preview_as 'user: guest'

must root_on 1 "sed -i '1i printf \"Welcome {\"; echo noise >&2' /home/$LAB_USER/.bashrc
    mount -t tmpfs -o noexec tmpfs /tmp"
works 'a noisy shell and a noexec /tmp are no obstacle' 'Dry run' preview_as ''
must root_on 1 "sed -i 1d /home/$LAB_USER/.bashrc && umount /tmp"
