#!/bin/sh
# pmukit stat --per region -- sh examples/regions.sh
set -e

# Without pmukit, marks go nowhere.
mark() { echo "$*" >>"${PMUKIT_MARKS:-/dev/null}"; }

mark begin all
for round in 1 2 3; do
  mark begin sort
  seq 200000 | sort -r >/dev/null
  mark end sort

  mark begin wait
  sleep 0.1
  mark end wait
done
mark end all
