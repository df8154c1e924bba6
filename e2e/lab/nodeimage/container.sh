# shellcheck shell=sh
# Fits the image to a kernel that it shares. It follows customize.sh.

for unit in \
	proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount systemd-binfmt.service \
	systemd-modules-load.service sys-kernel-debug.mount sys-kernel-tracing.mount \
	sys-kernel-config.mount systemd-pstore.service; do
	mask "$unit"
done

# Without CAP_SYS_BOOT systemd exits the same way after a reboot as after a
# poweroff. This note tells the lab which of them was asked for.
put usr/lib/systemd/system-shutdown/lab <<'END'
#!/bin/sh
echo "$1" >/var/lib/lab-shutdown
END
chmod +x usr/lib/systemd/system-shutdown/lab

# Lowering an OOM score takes CAP_SYS_RESOURCE, which a sandbox may lack. A sync
# after each layer would write out the disks of all machines.
put etc/containerd/conf.d/lab.toml <<'END'
version = 3

[plugins.'io.containerd.cri.v1.runtime']
restrict_oom_score_adj = true

[plugins.'io.containerd.service.v1.diff-service']
sync_fs = false
END
