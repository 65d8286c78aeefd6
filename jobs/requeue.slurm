#!/usr/bin/env bash
# Runs a job to its end, across as many time limits as that takes, and past lost workers:
#   sbatch --ntasks=16 --time=4:00:00 jobs/requeue.slurm job.toml [OUTPUT_FOLDER] [OPTION...]
# It requeues after a wall time or a signal if the run has made progress, and PSGD_RETRIES times
# after a lost server or the loss of all workers. It never does after `psgd_mpi stop` or an error.
#SBATCH --job-name=psgd_mpi
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --open-mode=append
signalled=false
trap 'signalled=true' USR1
set -u

job=${1:?name a job file}
shift
if (($# > 0)) && [[ $1 != -* ]]; then set -- --out "$@"; fi
retries=${PSGD_RETRIES:-3}
restarts=${SLURM_RESTART_COUNT:-0}

# What one launch of this Slurm job leaves for the next.
notes=$PWD/.psgd_mpi.job${SLURM_JOB_ID:?submit this script with sbatch}
mkdir -p "$notes" || exit 2
recorded() { sed -n "s/^$1=//p" "$notes/status" 2>/dev/null; }

# --fresh holds until a launch has begun the new run, and not beyond.
if ((restarts == 0)) && [[ ! -e $notes/status ]]; then touch "$notes/fresh"; fi
if [[ -n $(recorded first_step) ]]; then rm -f "$notes/fresh"; fi
options=()
for option in "$@"; do
  if [[ $option == --status-file* ]]; then
    echo "$job: this script needs --status-file for itself; leave it out" >&2
    rm -rf "$notes"
    exit 2
  fi
  if [[ $option != --fresh || -e $notes/fresh ]]; then options+=("$option"); fi
done

case $(mpirun --version 2>/dev/null) in
  *"Open MPI) "[1-4].* | *OpenRTE*) recovery=(--enable-recovery) ;;
  *) recovery=(--with-ft ulfm) ;;
esac

# With recovery on, mpirun's exit code says nothing. The server writes its own to the status file.
: >"$notes/status"
mpirun "${recovery[@]}" "${PSGD_MPI:-psgd_mpi}" --status-file "$notes/status" "$job" "${options[@]}" &
launcher=$!
ticks_since_exit=0
while kill -0 "$launcher" 2>/dev/null; do
  # Until all ranks are up, the signal would kill mpirun or a rank.
  if $signalled && [[ -n $(recorded ranks) ]]; then
    signalled=false
    kill -USR1 "$launcher"
  fi
  # mpirun may wait for ever for a node that is lost.
  if [[ -n $(recorded exit) ]] || { [[ $(recorded server) == "$HOSTNAME" ]] && [[ ! -e /proc/$(recorded pid) ]]; }; then
    case $((++ticks_since_exit)) in
      40) kill "$launcher" ;;
      60) kill -KILL "$launcher" ;;
    esac
  fi
  sleep 0.25
done
trap '' USR1
wait "$launcher"
launcher_status=$?

finish() {
  if (($# > 1)); then echo "$job: not requeued, as $2" >&2; fi
  rm -rf "$notes"
  exit "$1"
}
requeue() {
  scontrol requeue "$SLURM_JOB_ID"
  exit 75
}
count() { grep -c "$1" "$notes/requeues"; }
# Slurm itself requeues after it has lost the first node, and that counts too.
requeue_after_loss() {
  echo loss >>"$notes/requeues"
  if (($(count loss) > retries || restarts - $(count limit) >= retries)); then
    finish "$1" "$2, and $retries retries are used up"
  fi
  echo "$job: requeued, as $2" >&2
  requeue
}

status=$(recorded exit)
if [[ ! -s $notes/status ]]; then
  finish $((launcher_status == 0 ? 3 : launcher_status)) "psgd_mpi did not start"
fi
if [[ -z $status ]]; then requeue_after_loss 3 "the server was lost, or a rank did not start"; fi
reason=$(recorded stop_reason)
if ((status != 75)) || [[ $reason == requested ]]; then finish "$status"; fi
if [[ $reason == workers_lost ]]; then requeue_after_loss 75 "its workers were lost"; fi

# A signal may have come early by chance, but not twice in a row.
if [[ $(recorded last_step) != "$(recorded first_step)" ]]; then
  echo limit >>"$notes/requeues"
elif [[ $reason == signal && $(tail -n 1 "$notes/requeues" 2>/dev/null) != "limit, early" ]]; then
  echo "limit, early" >>"$notes/requeues"
else
  finish 75 "the time ran out before a step was taken; allow more time"
fi
requeue
