#!/bin/sh
# A machine's first process. It fences off the kernel that all machines share,
# in ways that runc refuses to, and then becomes systemd.
set -eu

mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys

# kubelet insists on setting these, so each machine gets copies to write to.
mkdir /run/sysctl
for name in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
	kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
	copy=/run/sysctl/${name##*/}
	cat "/proc/sys/$name" >"$copy"
	mount --bind "$copy" "/proc/sys/$name"
done

# The boot id is how a reboot is recognised.
cat /proc/sys/kernel/random/uuid >/run/sysctl/boot_id
mount --bind -o ro /run/sysctl/boot_id /proc/sys/kernel/random/boot_id

# Elsewhere cloud-init installs or makes the host keys.
if [ -e /etc/cloud/cloud-init.disabled ] && [ ! -e /etc/ssh/ssh_host_ed25519_key ]; then
	ssh-keygen -A
fi

# Dozens of Go programs share a few cores, and each would spin on all of them.
mkdir -p /run/systemd/system.conf.d
printf '[Manager]\nDefaultEnvironment=GOMAXPROCS=1 GOGC=300\n' >/run/systemd/system.conf.d/lab.conf

mount --make-rshared /
exec /sbin/init
