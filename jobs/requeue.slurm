#!/usr/bin/env bash
# Runs a job to its end, across as many time limits as that takes:
#   sbatch --ntasks=16 --time=4:00:00 jobs/requeue.slurm job.toml [OUTPUT_FOLDER [OPTION...]]
# It requeues after a wall time or a signal, and not after `psgd_mpi stop` or a failure.
#SBATCH --job-name=psgd_mpi
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

job=${1:?name a job file}
folder=${2:-$(basename "$job" .toml).out}

mpirun "${PSGD_MPI:-psgd_mpi}" "$job" --out "$folder" "${@:3}" &
launcher=$!
# mpirun passes the signal on to the ranks. The trap ends a wait early, hence the loop.
trap 'signalled=true; kill -USR1 "$launcher"' USR1
signalled=true
while $signalled; do
  signalled=false
  wait "$launcher"
  status=$?
done

if ((status == 75)) && ! grep -q '"stop_reason": "requested"' "$folder/summary.json"; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
