# shellcheck shell=bash
# Writes keys and certificates for root alone, without staging them on disk.
# The arguments are pairs of path and content.
umask 077
mkdir -p /etc/hk && chmod 755 /etc/hk
while (($#)); do
	printf '%s' "$2" | replace "$1" 600
	shift 2
done
