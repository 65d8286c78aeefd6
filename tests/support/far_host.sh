#!/usr/bin/env bash
# far_host.sh COMMAND... gives the mpirun within COMMAND two hosts that talk over TCP, with four ranks
# here and two on `far`. Once a file named `cut` exists, far's network goes dead. Both hosts live in
# namespaces that end with the command.
set -euo pipefail

if [[ $1 == 10.77.0.2 ]]; then # mpirun calls this script in place of ssh
  exec nsenter --target "$PSGD_FAR" --net unshare --uts --pid --fork --mount-proc \
    sh -c "hostname far; ${*:2}"
fi
if [[ ! -v PSGD_FAR ]]; then
  PSGD_FAR='' exec unshare --map-root-user --net --pid --fork --kill-child --mount-proc "$0" "$@"
fi

unshare --net sleep infinity &
PSGD_FAR=$!
far() { nsenter --target "$PSGD_FAR" --net "$@"; }
until [[ $(readlink "/proc/$PSGD_FAR/ns/net") != "$(readlink /proc/self/ns/net)" ]]; do sleep 0.01; done
ip link add near type veth peer name far netns "$PSGD_FAR"
ip address add 10.77.0.1/24 dev near
far ip address add 10.77.0.2/24 dev far
for link in lo near; do ip link set "$link" up; done
for link in lo far; do far ip link set "$link" up; done
{
  until [[ -e cut ]]; do sleep 0.01; done
  far ip link set far down
} &

printf '10.77.0.1 slots=4\n10.77.0.2 slots=2\n' >hosts
export OMPI_MCA_orte_default_hostfile=$PWD/hosts OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self
export OMPI_MCA_hwloc_base_binding_policy=none
OMPI_MCA_plm_rsh_agent=$(realpath "$0") "$@"
