# shellcheck shell=bash disable=SC2016

new_machines
give_upstream
works 'apt installs the .deb' 'Setting up sky-airgap' root_on 1 'apt-get install -y --no-install-recommends /mnt/share/sky-airgap_*.deb'
first_steps sky-airgap
works 'up then finds all done' 'Kept airgap.bundle.*Nothing changed.*cluster up: skipped.*No fault found' on 1 'sky-airgap up'
works "it has the notices of what is compiled in" 'libsodium_.*yaml-cpp_' on 1 'ls /usr/share/doc/sky-airgap/notices'

share=$CLONE/build/installed/share
must on 1 'cd /usr/share && ls man/man1/sky-airgap-node-setup.1* bash-completion/completions/sky-airgap zsh/vendor-completions/_sky-airgap'
works 'man shows a page' 'sky-airgap node setup.*--dry-run' env MANPATH="$share/man" man --warnings sky-airgap-node-setup
judge 'with no warning' lacks warning
works 'zsh completes a command, and a flag' 'node setup --dry-run' env SHARE="$share" zsh -fc '
    zmodload zsh/zpty && zpty shell zsh -fi
    zpty -w shell "fpath+=(\$SHARE/zsh/vendor-completions); autoload compinit; compinit -u -D; sky-airgap() { echo got \$* end }"
    zpty -w shell $'\''sky-airgap no\tse\t--dr\t'\''
    zpty -r shell line "*got node* end*" && print -r -- $line'
works 'apt removes it whole' '^$' root_on 1 'apt-get purge -y sky-airgap >/dev/null 2>&1; find /usr -name "*sky-airgap*"'
