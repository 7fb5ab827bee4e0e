# shellcheck shell=bash

new_machines
give_upstream
must root_on 1 'apt-get install -y python3'
must on 1 'tar -xf /mnt/share/sky-airgap-*.tar.gz && mv sky-airgap-* sky-airgap'
fails 'the machine has no libarchive of its own' 1 '' on 1 '/sbin/ldconfig -p | grep libarchive'
first_steps sky-airgap/bin/sky-airgap
