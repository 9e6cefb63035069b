#!/bin/sh
# Runs a command beside a Slurm of $NODES nodes. Start it as root under `unshare --net --pid --fork`, so that
# the daemons are reachable from nowhere else and end with it. Each node has a network and processes of its
# own, which all end if the process in $CLUSTER/nodeN.host is killed.
set -eu
folder=$1
shift
ip link set lo up
ip link add switch type bridge
ip address add 10.0.0.100/24 dev switch
ip link set switch up
mkdir -p "$folder/state"
head -c 128 /dev/urandom >"$folder/key"
chmod 600 "$folder/key"
munged --force --key-file "$folder/key" --socket "$folder/munge" --pid-file "$folder/munge.pid" \
    --log-file "$folder/munge.log" --seed-file "$folder/munge.seed" 2>/dev/null
export CLUSTER="$folder" SLURM_CONF="$folder/slurm.conf"
cat >"$SLURM_CONF" <<END
ClusterName=spec
SlurmctldHost=$(uname -n | cut -d . -f 1)(10.0.0.100)
SlurmUser=root
# A job that is queued again waits until its credential has expired.
AuthInfo=socket=$folder/munge,cred_expire=15
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/%n.spool
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/%n.pid
SlurmctldLogFile=$folder/controller.log
SlurmdLogFile=$folder/%n.log
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
SlurmdTimeout=15
MessageTimeout=5
NodeName=node[1-$NODES] NodeAddr=10.0.0.[1-$NODES] CPUs=1
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
END
slurmctld
for node in $(seq "$NODES"); do
    # shellcheck disable=SC2016 # for the node's shell
    unshare --net --pid --fork --kill-child --mount-proc sh -c '
        touch "$CLUSTER/node$0.made"
        until ip address add "10.0.0.$0/24" dev card 2>/dev/null; do sleep 0.05; done
        ip link set card up && ip link set lo up && slurmd -N "node$0" && sleep infinity' "$node" &
    echo $! >"$folder/node$node.host"
    until [ -e "$folder/node$node.made" ]; do sleep 0.05; done
    ip link add "port$node" master switch up type veth peer name card netns $!
done
until [ "$(sinfo --noheader --partition main --format %T 2>/dev/null)" = idle ]; do sleep 0.2; done
"$@"
