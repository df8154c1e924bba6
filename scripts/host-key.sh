# shellcheck shell=bash
# Replaces the host key that came in user data, which pods can read. "make"
# prints the next key, and "use" puts it into effect once hk has pinned it. That
# is $private and $public, if the server was ordered with their fingerprint.
: "${private=}" "${public=}"
next=/var/lib/hk/host-key
current=/etc/ssh/ssh_host_ed25519_key

case $1 in
make)
	if [[ ! -s $next.pub && $private ]]; then
		printf %s "$private" | replace "$next" 600
		printf '%s\n' "$public" | replace "$next.pub" 644
	elif [[ ! -s $next.pub ]]; then
		rm -f "$next"
		ssh-keygen -q -t ed25519 -N '' -C '' -f "$next"
		flush "$next" "$next.pub" "${next%/*}"
	fi
	cat "$next.pub"
	;;
use)
	replace "$current" 600 <"$next"
	replace "$current.pub" 644 <"$next.pub"
	systemctl try-reload-or-restart ssh.service
	;;
esac
