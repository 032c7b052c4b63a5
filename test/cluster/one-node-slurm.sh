#!/bin/sh
# unshare --net sh one-node-slurm.sh FOLDER COMMAND...
# Runs a command beside a Slurm cluster of one node, whose every file and socket is in FOLDER.
set -eu
folder=$1
shift
ip link set lo up
# Without an address beside 127.0.0.1, getaddrinfo takes the machine to have no IPv4.
ip address add 127.0.0.2/8 dev lo
chmod 755 "$folder"
mkdir "$folder/state" "$folder/spool"
host=$(hostname -s)

export SLURM_CONF="$folder/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.2)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
TmpFS=$folder
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SlurmdParameters=config_overrides
MessageTimeout=60
ReturnToService=2
NodeName=node NodeHostname=$host NodeAddr=127.0.0.2 CPUs=4 State=IDLE
PartitionName=all Nodes=node Default=YES State=UP
CONF
# No plugin above uses cgroups, but slurmd looks for them anyway. It is shown an empty folder.
mkdir "$folder/no-cgroups"
printf 'CgroupPlugin=cgroup/v1\nCgroupMountpoint=%s\n' "$folder/no-cgroups" >"$folder/cgroup.conf"

daemons=
trap 'kill -KILL $daemons; wait' EXIT
trap 'exit 1' INT TERM
start() {
  "$@" >>"$folder/daemons.log" 2>&1 </dev/null &
  daemons="$daemons $!"
}
await() {
  for _ in $(seq 600); do
    "$@" && return
    sleep 0.1
  done
  tail "$folder"/*.log >&2
  exit 1
}

(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
start munged --foreground --socket="$folder/munge.socket" --key-file="$folder/munge.key" \
  --pid-file="$folder/munged.pid" --seed-file="$folder/munge.seed"
await test -S "$folder/munge.socket"
start slurmctld -D
await grep -qs "Running as primary" "$folder/slurmctld.log"
start slurmd -D -N node
await grep -qs "slurmd started" "$folder/slurmd.log"
"$@"
