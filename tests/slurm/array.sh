#!/bin/bash
# Job arrays must give the files that one process gives, also when a task is killed and requeued.
#
#   tests/slurm/with-slurm.sh tests/slurm/array.sh build/rankle
set -euo pipefail
here=$(readlink -f "$(dirname "$0")")
export TESTED RANKLE=$here/watched-rankle.sh
TESTED=$(readlink -f "$1")
cd "$(dirname "$SLURM_CONF")"
mkdir alone array

fail() {
    echo "FAILED: $*" >&2
    cat array/slurm-*.out >&2
    exit 1
}

"$TESTED" simulate plain --profiling 2000 --attack 300 --samples 100 -o plain.h5 >/dev/null
"$TESTED" simulate masked --profiling 4000 --attack 500 --samples 200 --noise 0.3 -o masked.h5 >/dev/null
declare -A passes=([search]=2 [compare]=1 [evaluate]=3) arguments=(
    [search]="../plain.h5 --target sbox --byte 2 --epochs 6 --trials 12 --members 2"
    [compare]="../plain.h5 --target sbox --byte 2 --epochs 3 --seeds 5 --orders 20 --vary loss=nll,rkl"
    [evaluate]="../masked.h5 --target sbox --byte 0-3 --budget 0.25"
)
for job in "${!passes[@]}"; do
    read -ra call <<<"$job ${arguments[$job]} -o $job"
    env -C array "$here/../../contrib/slurm/rankle-slurm" --tasks 2 --passes "${passes[$job]}" -- "${call[@]}" >/dev/null
    env -C alone "$TESTED" "${call[@]}" >/dev/null
done
while [[ -n $(squeue --noheader) ]]; do
    ((SECONDS < 600)) || fail "the jobs did not end: $(squeue)"
    sleep 0.5
done

for job in "${!passes[@]}"; do
    [[ -e array/$job.killed ]] || fail "no task of $job was killed"
    [[ $(scontrol show job "$(cat "array/$job.killed")") == *Restarts=1* ]] || fail "$job: no task was requeued"
    grep -q -- '-0.*\.json' "array/$job.at-kill" || fail "$job: the task was killed before it had done a trial"
    ! grep -vxFf "array/$job.by-arrays" "array/$job.at-kill" || fail "$job: a finished trial was run again"
    diff "array/$job.by-arrays" "array/$job.needed" || fail "$job: the arrays left trials undone"
    diff -r --ignore-matching-lines=seconds "alone/$job" "array/$job" | cut -c -200 ||
        fail "$job gave other files under Slurm"
    echo "$job: the arrays, with one task killed and requeued, gave the files that one process gives"
done
