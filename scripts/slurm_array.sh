#!/usr/bin/env bash
#SBATCH --job-name=hpsearch
#SBATCH --array=1-4
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --requeue
#
# Every task of the array runs the same command, and together they make one study:
#
#     export HPSEARCH_STORAGE=postgresql://user@host/hpsearch   # the password goes in ~/.pgpass
#     sbatch scripts/slurm_array.sh churn.csv --target Churn --trials 2000
#
# A task that is pre-empted saves its finished trials, and takes up the study again when requeued.
set -euo pipefail
: "${HPSEARCH_STORAGE:?set it to a PostgreSQL URL that every node can reach}"

# With exec, SLURM's SIGTERM reaches hpsearch itself.
exec hpsearch run "$@"
