#!/bin/bash
# Stands in for rankle in the jobs of array.sh. It kills one task of each job, and lists the stored trials in
# JOB.at-kill, JOB.by-arrays and JOB.needed.
set -u
job=$1

list_trials() { stat --format='%n %i %y' "$job"/trials/*.json >"$job.$1"; }

if [[ -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
    # The gathering job would do any trial that the arrays left, and so hide their faults.
    list_trials by-arrays
    "$TESTED" "$@" --shard 0/1
    list_trials needed
elif [[ $SLURM_ARRAY_TASK_ID == 0 && ! -e $job.killed ]]; then
    # The kill comes as the task is about to give its fourth file its final name.
    strace --follow-forks --output=/dev/null --trace=/^rename --inject=/^rename:signal=KILL:when=4 "$TESTED" "$@"
    status=$?
    ((status == 128 + 9)) || exit $status
    list_trials at-kill
    echo "${SLURM_ARRAY_JOB_ID}_0" >"$job.killed"
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_0"
    exec sleep 600
fi
exec "$TESTED" "$@"
