# shellcheck shell=bash
# Makes the staging folder and prints its path. SFTP runs without sudo, so the
# login user owns the folder. Where SFTP is off, $1 names a file to fill from stdin.
state=/var/lib/hk
install -d -m 0711 "$state"
install -d -m 0700 -o "${SUDO_UID:-$EUID}" "$state/stage"
# Another hk may be staging right now, so only old files go.
find "$state/stage" -ignore_readdir_race -mindepth 1 -mmin +720 -delete || true
if (($# > 0)); then
	umask 077
	set -o noclobber
	cat >"$state/stage/$1"
fi
printf %s "$state/stage"
