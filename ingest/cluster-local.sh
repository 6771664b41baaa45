#!/bin/sh
# A Dask cluster on this machine alone, to try --scheduler before using several:
#   sh cluster-local.sh ~/footage --index ~/index
set -eu

address=tcp://127.0.0.1:${PORT:-8786}
dask scheduler --host "$address" --no-dashboard --dashboard-address 127.0.0.1:0 &
scheduler=$!
dask worker "$address" --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --nworkers 2 --nthreads 1 &
workers=$!
trap 'kill $workers; wait $workers || true; kill $scheduler; wait' EXIT

vidx ingest --scheduler "$address" "$@"
