#!/bin/sh
# Usage: enter.sh ROOT PACKAGE. It is the first process of namespaces of its own, with no network.
# All that a run writes is in memory, and goes when the run's last process has ended.
set -eu
root=$1
mount --bind "$root" "$root"
for folder in etc tmp run var dev; do
    mount -t tmpfs tmpfs "$root/$folder"
done
mount -t proc proc "$root/proc"
for device in null zero urandom; do
    touch "$root/dev/$device"
    mount --bind "/dev/$device" "$root/dev/$device"
done
mkdir -p "$root/run/code/clustergen" "$root/etc/slurm" "$root/etc/clustergen" "$root/var/lib"
mount --bind "$2" "$root/run/code/clustergen"
echo "127.0.0.1 localhost replay" >"$root/etc/hosts"
echo '{"state_dir": "/var/state"}' >"$root/etc/clustergen/site.json"
printf 'hosts: files\npasswd: files\ngroup: files\n' >"$root/etc/nsswitch.conf"
head -c 16 /dev/zero >"$root/run/replay-clock"

# With 127.0.0.1 alone, glibc resolves no name.
exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin TZ=UTC chroot "$root" sh -ec '
    python3 -c "import socket; socket.sethostname(\"replay\")"
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo
    cd /run/code/clustergen/replay/inside
    whole=$(echo /usr/lib/*/slurm-wlm/libslurmfull.so) # cred/none needs more than libslurm has
    gcc -O1 -shared -fPIC -o /tmp/clock.so clock.c
    gcc -O1 -shared -fPIC -o /tmp/client.so client.c "$whole" "-Wl,-rpath,${whole%/*}"
    cd /run/code
    export LD_PRELOAD=/tmp/clock.so REPLAY_CLOCK=/run/replay-clock
    exec python3 -B -m clustergen.replay.inside.play'
