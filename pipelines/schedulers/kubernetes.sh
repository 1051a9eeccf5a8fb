#!/usr/bin/env bash
# Runs a job as indexed Kubernetes jobs, one for each stage, and then the finishing step.
# IMAGE has lexsub on its PATH. The input and the output are on S3, and the secret "lexsub" holds
# the AWS_* variables. No argument may hold a single quote.
set -euo pipefail
if [ $# -lt 3 ]; then
    echo "usage: kubernetes.sh IMAGE SHARDS ARGUMENTS_OF_LEXSUB_RUN..." >&2
    exit 2
fi
image=$1 shards=$2
shift 2
arguments=("$@")
stages=$(lexsub run "$@" --list-stages)

run() {
    local name=$1 pods=$2 job state
    shift 2
    job=$(kubectl create --output name --filename - <<YAML
apiVersion: batch/v1
kind: Job
metadata:
  generateName: lexsub-$name-
spec:
  completionMode: Indexed
  completions: $pods
  parallelism: $pods
  backoffLimit: 4
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: lexsub
          image: $image
          command: [$(printf "'%s', " lexsub run "${arguments[@]}" "$@")]
          envFrom:
            - secretRef:
                name: lexsub
          env:
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
YAML
    )
    while state=$(kubectl get "$job" --output 'jsonpath={.status.conditions[?(@.status=="True")].type}'); do
        case $state in
            *Failed*) break ;;
            *Complete*) return ;;
            *) sleep 5 ;;
        esac
    done
    echo "$job failed; see: kubectl logs $job" >&2
    exit 1
}
for stage in $stages; do
    run "$stage" "$shards" --stage "$stage" --shard "\$(INDEX)/$shards"
done
run finish 1 --finish
