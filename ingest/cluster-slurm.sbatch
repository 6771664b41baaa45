#!/bin/bash
# Ingest on a SLURM allocation. The footage, the index and the Python environment must be on shared storage:
#   sbatch cluster-slurm.sbatch /archive/footage --index /archive/index
# If the time runs out, submit it again: it goes on from its last commit.
#SBATCH --job-name=vidx-ingest
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --mem-per-cpu=2G
#SBATCH --time=24:00:00
set -euo pipefail

# Whoever can connect to a Dask scheduler can run code as you, so every connection needs this job's own certificate.
secrets=$(mktemp -d "$HOME/.vidx-cluster.XXXXXX")
trap 'kill $(jobs -p) 2> /dev/null; rm -r "$secrets"' EXIT
openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=vidx -keyout "$secrets/key" -out "$secrets/cert" 2> /dev/null
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True DASK_DISTRIBUTED__COMM__TLS__CA_FILE=$secrets/cert
for role in SCHEDULER WORKER CLIENT; do
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$secrets/cert" "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$secrets/key"
done

address=tls://$(hostname):${PORT:-8786}
dask scheduler --host "$address" --no-dashboard --dashboard-address 127.0.0.1:0 &
# One Dask worker a node. Each of its threads drives one child process, which does the work.
srun --cpus-per-task "$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 \
    dask worker "$address" --nthreads "$SLURM_CPUS_PER_TASK" --no-dashboard --dashboard-address 127.0.0.1:0 &

vidx ingest --scheduler "$address" "$@"
