#!/bin/sh
# Turns the fresh Debian in ROOT into a node image.
set -eu
cd "${ROOT:?}"
umask 022

put() {
	mkdir -p "$(dirname "$1")"
	rm -f "$1"
	cat >"$1"
}

mask() { ln -sf /dev/null "etc/systemd/system/$1"; }

# Each machine makes its own identity.
rm -f etc/ssh/ssh_host_* var/lib/dbus/machine-id etc/hostname
put etc/machine-id </dev/null
echo "nameserver ${NAMESERVER:?}" | put etc/resolv.conf

echo "deb ${APT_MIRROR:?} ${SUITE:?} main" | put etc/apt/sources.list
# apt is most of the CPU time that a new node takes.
put etc/apt/apt.conf.d/90lab <<'END'
Acquire::Languages "none";
Acquire::CompressionTypes::Order { "gz"; };
Acquire::PDiffs "false";
APT::Install-Recommends "false";
END

# The timers would wake every node at once in the middle of a test.
for unit in getty.target getty@.service console-getty.service fstrim.service fstrim.timer \
	apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service; do
	mask "$unit"
done

# A pod that ignores SIGTERM would hold up every reboot for 90 seconds.
put etc/systemd/system/cri-containerd-.scope.d/lab.conf <<'END'
[Scope]
TimeoutStopSec=10s
END

put etc/cloud/cloud.cfg.d/90-lab.cfg <<'END'
datasource_list: [NoCloud]
network: {config: disabled}
growpart: {mode: "off"}
resize_rootfs: false
locale: false
apt: {preserve_sources_list: true}
disable_root: false
system_info:
  default_user: {name: root, lock_passwd: true, shell: /bin/bash}
END
