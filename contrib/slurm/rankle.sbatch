#!/bin/bash
# Runs `rankle ARGUMENTS...` under Slurm. As a task of a job array it takes one share of the trials; as a plain
# job it runs those that are left and writes the results. rankle-slurm submits both, in order.
#
#   sbatch --array=0-15 rankle.sbatch compare traces.h5 -o results ...
#
# Options given to sbatch override those below. RANKLE names the program, if it is not on the PATH.
#SBATCH --job-name=rankle
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu

share=()
if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
    first=${SLURM_ARRAY_TASK_MIN:?}
    if ((SLURM_ARRAY_TASK_MAX - first + 1 != SLURM_ARRAY_TASK_COUNT)); then
        echo "rankle.sbatch: the array must have no gaps, as in --array=0-15" >&2
        exit 2
    fi
    share=(--shard "$((SLURM_ARRAY_TASK_ID - first))/$SLURM_ARRAY_TASK_COUNT")
fi

# Where Slurm does not confine a job to its cores, rankle would take all those of the node.
exec "${RANKLE:-rankle}" "$1" --threads "${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}" "${share[@]}" "${@:2}"
