# shellcheck shell=bash
# Makes the staging folder and prints its path. SFTP runs without sudo, so the
# login user owns the folder.
state=/var/lib/hk
install -d -m 0711 "$state"
install -d -m 0700 -o "${SUDO_UID:-$EUID}" "$state/stage"
# Another hk may be staging right now, so only old files go.
find "$state/stage" -mindepth 1 -mmin +720 -delete || true
printf %s "$state/stage"
