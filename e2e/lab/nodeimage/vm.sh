# shellcheck shell=sh
# Fits the image to a kernel of its own. It follows customize.sh.

# This disk loses what was not synced, so dpkg must sync as it does elsewhere.
sed -i /force-unsafe-io/d etc/dpkg/dpkg.cfg.d/*
put etc/fstab <<'END'
/dev/nvme0n1 / ext4 defaults,noinit_itable 0 0
/dev/vda none swap defaults 0 0
END
systemctl --root . enable systemd-networkd.service
mask systemd-networkd-wait-online.service
mask serial-getty@.service
