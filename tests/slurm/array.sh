#!/bin/bash
# Job arrays must give the files that one process gives, also when a task is killed and requeued.
#
#   tests/slurm/with-slurm.sh tests/slurm/array.sh build/rankle
set -euo pipefail
rankle=$(readlink -f "$1")
submit=$(readlink -f "$(dirname "$0")/../../contrib/slurm/rankle-slurm")
mkdir "$(dirname "$SLURM_CONF")/work"
cd "$(dirname "$SLURM_CONF")/work"

fail() {
    echo "FAILED: $*" >&2
    tail -n 5 slurm-*.out >&2
    exit 1
}

wait_until() {
    local deadline=$((SECONDS + 180))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting for: $*"
        sleep 0.02
    done
}

queue_is_empty() { sleep 0.2 && [[ -z $(squeue --noheader) ]]; }

# The gathering job would do any trial that the arrays left, and so hide their faults. This lists what it finds.
export RANKLE=$PWD/rankle
cat >"$RANKLE" <<END
#!/bin/bash
[[ "\$*" == *--shard* ]] || ls "\${@: -1}/trials" >"\${@: -1}.found"
echo \$\$ >"\${SLURM_ARRAY_JOB_ID}_\$SLURM_ARRAY_TASK_ID.pid"
exec "$rankle" "\$@"
END
chmod +x "$RANKLE"

same_trials() {
    diff <(ls "$1-alone/trials") <(grep -v '\.part$' "$1-array.found") || fail "the $1 arrays left trials undone"
}

"$rankle" simulate plain --traces 6000 -o plain.h5 >/dev/null
common=(plain.h5 --target sbox --byte 2)
search=(search "${common[@]}" --epochs 90 --trials 12 --members 2)
compare=(compare "${common[@]}" --epochs 3 --seeds 3 --orders 20 --vary "loss=nll,rkl" --stop-on "geea,last")

first=$("$submit" --tasks 2 --passes 2 -- "${search[@]}" -o search-array | sed -n 1p)
wait_until test -e search-array/trials/rung0-00000.json
kill -STOP "$(cat "${first}_0.pid")" # so that it cannot finish before Slurm's signal comes
[[ ! -e search-array/trials/rung0-00010.json ]] || fail "the task finished before it could be killed"
kept=$(stat -c %i.%y search-array/trials/rung0-00000.json)
scontrol requeue "${first}_0"
"$submit" --tasks 2 --passes 1 -- "${compare[@]}" -o compare-array >/dev/null
"$rankle" "${search[@]}" -o search-alone >/dev/null
"$rankle" "${compare[@]}" -o compare-alone >/dev/null
wait_until queue_is_empty

[[ $(scontrol show job "${first}_0") == *Restarts=1* ]] || fail "the task was not requeued"
[[ $(stat -c %i.%y search-array/trials/rung0-00000.json) == "$kept" ]] || fail "a finished trial was run again"
for job in search compare; do
    same_trials $job
    diff -r $job-alone $job-array || fail "$job gave other files under Slurm"
done
echo "Slurm arrays, with one task killed and requeued, gave the files that one process gives."
