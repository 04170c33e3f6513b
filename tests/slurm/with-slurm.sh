#!/bin/bash
# with-slurm.sh COMMAND...: runs COMMAND beside a real one-node Slurm, from Debian's packages.
#
# Everything runs in new network, host-name and process namespaces: loopback is the only interface there, and
# the kernel ends every daemon when this script ends, however it ends. No system configuration is read or
# changed. Needs root.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    state=$(mktemp -d /tmp/rankle-slurm-XXXXXX)
    trap 'rm -rf "$state"' EXIT
    unshare --net --uts --pid --fork --kill-child --mount-proc "$0" --inside "$state" "$@"
    exit
fi
state=$2
shift 2
trap '(($? == 0)) || tail -n 5 "$state"/{controller,node}.log >&2' EXIT

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Slurm's name look-ups fail where 127.0.0.1 is the only address

chmod 755 "$state"
mkdir "$state"/{controller,node}
mungekey --create --keyfile="$state/munge.key"
munged --socket="$state/munge.socket" --key-file="$state/munge.key" --pid-file="$state/munge.pid" \
    --log-file="$state/munge.log" --seed-file="$state/munge.seed"

# cred_expire is also how long a requeued task is held back.
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$state/munge.socket,cred_expire=5
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES
END
slurmctld
slurmd
timeout 60 bash -c 'until sinfo --noheader --format=%T | grep -qx idle; do sleep 0.2; done'

listening=$(ss -Hltun | awk '{print $5}')
if [[ -z $listening ]] || grep -v '^127\.' <<<"$listening"; then
    echo "Slurm must listen on loopback, and only there" >&2
    exit 1
fi

"$@"
scontrol shutdown
