# shellcheck shell=bash
# Judges all that has run on this lab.

lab_is_up || die "no part has run yet" "name one before 'misses' in LAB_PARTS"
works 'the mirrors logged no miss' '^\[\[\],\[\],\[\]\]$' misses
