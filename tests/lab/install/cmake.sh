# shellcheck shell=bash

new_machines
give_upstream
must root_on 1 'cp -r /mnt/share/installed/. /usr/local/ && apt-get install -y python3 "?name(^libarchive13)"'
first_steps sky-airgap
