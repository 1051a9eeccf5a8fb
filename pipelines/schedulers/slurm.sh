#!/usr/bin/env bash
# Submits a job as a chain of Slurm arrays, one for each stage, and then the finishing step.
# The input and the output must be on S3, or at the same paths on every node.
# SBATCH_PARTITION and its like apply to all of them; RANKING_FLAGS, such as --gpus=1, to the last stage.
set -euo pipefail
if [ $# -lt 2 ]; then
    echo "usage: slurm.sh SHARDS ARGUMENTS_OF_LEXSUB_RUN..." >&2
    exit 2
fi
shards=$1
shift
run="lexsub run $(printf '%q ' "$@")"
stages=$(lexsub run "$@" --list-stages)

after=()
submit() {
    local id
    id=$(sbatch --parsable --cpus-per-task="${CPUS:-8}" --kill-on-invalid-dep=yes "${after[@]}" "$@")
    after=("--dependency=afterok:${id%%;*}")
}
for stage in $stages; do
    own=()
    [ "$stage" != substitute ] || read -ra own <<< "${RANKING_FLAGS:-}"
    submit --job-name="lexsub-$stage" --array="0-$((shards - 1))" "${own[@]}" \
        --wrap="$run --stage $stage --shard \$SLURM_ARRAY_TASK_ID/$shards"
done
submit --job-name=lexsub-finish --wrap="$run --finish"
