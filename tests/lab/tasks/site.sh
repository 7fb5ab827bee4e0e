# shellcheck shell=bash disable=SC2034
# The SkyPilot suite's site, with the tasks of this one.

MIRROR_HTTPS=true
BUNDLE_WRAPPER=(with_origins)

open_task_lab() {
    if ! lab_is_up || [[ ! -e $SITE/prepared ]]; then
        new_sky_lab
        rm -r "$SITE"/tasks/*
        serve_ollama_model
    fi
    rm -f "$SITE"/tasks/*.yaml
    cp "$HERE"/tasks/tasks/*.yaml "$SITE/tasks/"
    # So that a lock is not kept for other origins.
    sha256sum <"$HERE/tasks/origins.sh" >"$SITE/tasks/origins.sha256"
}

reach_tasks() {
    open_task_lab
    record_what_is_not
    reach_skypilot
}

no_misses() { works 'the mirrors logged no miss' '^\[\[\],\[\],\[\]\]$' misses; }
