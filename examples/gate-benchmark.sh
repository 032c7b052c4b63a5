#!/bin/sh
# Fails if a task of the benchmark takes over 2% more page faults than it did for the baseline.
#
#   sh examples/gate-benchmark.sh baseline.json                # on main: saves the baseline
#   MEGABYTES=44 sh examples/gate-benchmark.sh baseline.json   # on a branch: compares with it
#
# Where the machine has a PMU, instructions:u is the count to gate on.
set -e
baseline=${1:?Name the file for the baseline.}
event=page-faults

measure() {
  pmukit stat -r 3 -e $event --per region --json -o - -- node "$(dirname "$0")/benchmark.mjs"
}

totals=$(measure)
if [ -e "$baseline" ]; then
  printf '%s\n' "$totals" | pmukit diff "$baseline" /dev/stdin --fail-above $event=2%
else
  printf '%s\n' "$totals" >"$baseline"
fi
