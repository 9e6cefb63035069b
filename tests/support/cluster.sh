#!/bin/sh
# Runs a command beside a one-node Slurm. Start it as root under `unshare --net --pid --fork`, so that
# the daemons are reachable from nowhere else and end with it.
set -eu
folder=$1
shift
ip link set lo up
# With only 127.0.0.1, Slurm cannot resolve even that.
ip address add 127.0.0.2/8 dev lo
mkdir -p "$folder/state" "$folder/spool"
head -c 128 /dev/urandom >"$folder/key"
chmod 600 "$folder/key"
munged --force --key-file "$folder/key" --socket "$folder/munge" --pid-file "$folder/munge.pid" \
    --log-file "$folder/munge.log" --seed-file "$folder/munge.seed" 2>/dev/null
export SLURM_CONF="$folder/slurm.conf"
cat >"$SLURM_CONF" <<END
ClusterName=spec
SlurmctldHost=$(uname -n | cut -d . -f 1)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/node.pid
SlurmctldLogFile=$folder/controller.log
SlurmdLogFile=$folder/node.log
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node NodeAddr=127.0.0.1 CPUs=1
PartitionName=main Nodes=node Default=YES State=UP
END
slurmctld
slurmd -N node
until [ "$(sinfo --noheader --format %T 2>/dev/null)" = idle ]; do sleep 0.2; done
"$@"
