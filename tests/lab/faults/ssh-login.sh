# shellcheck shell=bash disable=SC2016
# Keys, passwords, sudo and shells.

know_the_blades
for type in rsa ecdsa ed25519; do
    must on 0 "ssh-keygen -q -a 2 -t $type -N 'open sesame' -f $type && ssh $BLADE 'mkdir -p .ssh && cat >>.ssh/authorized_keys' <$type.pub"
    logs_in "an $type key with a passphrase" "$BLADE" "key: $type" "SKY_AIRGAP_KEY_PASSPHRASE='open sesame'"
done
must on 0 "cp rsa pem && ssh-keygen -q -p -m PEM -P 'open sesame' -N 'open sesame' -f pem"
logs_in 'the same in the older PEM format' "$BLADE" 'key: pem' "SKY_AIRGAP_KEY_PASSPHRASE='open sesame'"
must on 0 "echo 'IdentitiesOnly yes' >only && for n in 1 2 3 4 5 6; do ssh-keygen -q -t ed25519 -N '' -f spare\$n; done"
logs_in 'IdentitiesOnly, with more keys in ssh-agent than sshd lets us try' "$BLADE" 'key: rsa, config: only' \
    "SKY_AIRGAP_KEY_PASSPHRASE='open sesame' ssh-agent sh -c 'ssh-add -q spare? && \"\$@\"' -"
is_refused 'a wrong passphrase is told apart' 'does not open with that passphrase' "$BLADE" 'key: rsa' SKY_AIRGAP_KEY_PASSPHRASE=no

password='p$ss "w%rd'
must root_on 1 "useradd -m admin && echo ${password@Q} | sed s/^/admin:/ | chpasswd && echo 'admin ALL=(ALL) ALL' >/etc/sudoers.d/admin"
login="SKY_AIRGAP_SSH_PASSWORD=${password@Q}" both="SKY_AIRGAP_SSH_PASSWORD=${password@Q} SKY_AIRGAP_SUDO_PASSWORD=${password@Q}"
another_sshd 2203 -o PubkeyAuthentication=no -o PasswordAuthentication=yes
another_sshd 2204 -o PubkeyAuthentication=no -o PasswordAuthentication=no -o KbdInteractiveAuthentication=yes
logs_in 'a password, and sudo with a password' "$BLADE" 'user: admin, port: 2203' "$both"
judge 'our log has neither' lacks 'w%rd'
fails "nor has the blade's" 1 '' root_on 1 "journalctl | grep -F 'w%rd'"
logs_in 'keyboard-interactive' "$BLADE" 'user: admin, port: 2204' "$both"
is_refused 'a wrong password' 'login-refused.*password was refused' "$BLADE" 'user: admin, port: 2203' SKY_AIRGAP_SSH_PASSWORD=no
is_refused "sudo's password is missing" 'sudo-refused.*SKY_AIRGAP_SUDO_PASSWORD' "$BLADE" 'user: admin, port: 2203' "$login"
is_refused "sudo's password is wrong" 'sudo refused the password' "$BLADE" 'user: admin, port: 2203' "$login SKY_AIRGAP_SUDO_PASSWORD=no"
works 'on a terminal both are asked, and not shown' 'SSH password of admin.*sudo password of admin.*Dry run' on 0 \
    "await() { timeout 30 sh -c \"until grep -qs '\$1' typescript; do sleep 0.1; done\"; }
    for question in SSH sudo; do await \"\$question password\" && echo ${password@Q}; done |
        script -qefc 'sky-airgap node setup --dry-run -f one.yaml' typescript"
judge 'the terminal shows neither' lacks 'w%rd'

must root_on 1 "echo 'Defaults:$LAB_USER requiretty' >/etc/sudoers.d/tty"
is_refused 'requiretty is named' 'sudo-refused.*!requiretty' "$BLADE" ''
must root_on 1 'rm /etc/sudoers.d/tty'
printf '%s\n' '#!/bin/sh' 'echo sudo-rs: interactive authentication is required >&2' 'exit 1' |
    root_on 1 'install /dev/stdin /usr/local/bin/sudo'
is_refused "sudo-rs's words for a missing password are known" 'sudo-refused.*SKY_AIRGAP_SUDO_PASSWORD' "$BLADE" ''
must root_on 1 'rm /usr/local/bin/sudo'

(cd "$LAB_SHARE" && apt-get download -qq -o APT::Sandbox::User=root tcsh)
must root_on 1 "dpkg -i /mnt/share/tcsh_*.deb && echo 'echo {noise; echo more >/dev/stderr' >/home/$LAB_USER/.cshrc"
for shell in tcsh dash; do
    must root_on 1 "usermod -s /bin/$shell $LAB_USER"
    logs_in "the login shell is $shell" "$BLADE" ''
done
must root_on 1 "usermod -s /usr/sbin/nologin $LAB_USER"
is_refused 'a user with no shell' 'gets no shell' "$BLADE" ''
must root_on 1 "usermod -s /bin/bash $LAB_USER && sed -i '1i printf \"Welcome {\"; echo noise >&2' /home/$LAB_USER/.bashrc"
logs_in 'a start-up file that prints' "$BLADE" ''
must root_on 1 "sed -i 1d /home/$LAB_USER/.bashrc"
