#!/usr/bin/env bash
# two_hosts.sh RANKS COMMAND... runs the server in one network namespace and the workers in another,
# over TCP with 1 ms of delay each way. It needs root, and leaves nothing behind.
set -euo pipefail

if [[ $1 == 10.77.0.2 ]]; then # mpirun calls this script in place of ssh
  exec ip netns exec "$PSGD_FAR" unshare --uts sh -c "hostname far; ${*:2}"
fi

near=psgd-near-$$
export PSGD_FAR=psgd-far-$$
folder=$(mktemp -d)
clean_up() {
  for space in "$near" "$PSGD_FAR"; do
    ip netns pids "$space" | xargs -r kill
    ip netns delete "$space"
  done
  rm -rf "$folder"
}
ip netns add "$near"
ip netns add "$PSGD_FAR"
trap clean_up EXIT
inside() { ip netns exec "$near" "$@"; }

for tap in near far; do inside ip tuntap add "$tap" mode tap; done
inside vde_switch --daemon --hub --tap near --sock "$folder/hub" </dev/null >"$folder/log" 2>&1
inside setsid -f sh -c "sleep infinity | wirefilter -v $folder/hub:tap://far -d 1" </dev/null >>"$folder/log" 2>&1
sleep 1
inside ip link set far netns "$PSGD_FAR"
ip -n "$near" address add 10.77.0.1/24 dev near
ip -n "$PSGD_FAR" address add 10.77.0.2/24 dev far
for link in lo near; do ip -n "$near" link set "$link" up; done
for link in lo far; do ip -n "$PSGD_FAR" link set "$link" up; done

inside mpirun --bind-to none --host "10.77.0.1:1,10.77.0.2:$(($1 - 1))" -n "$1" \
  --mca plm_rsh_agent "$(realpath "$0")" --mca pml ob1 --mca btl tcp,self "${@:2}"
