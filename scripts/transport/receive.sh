# shellcheck shell=bash
# Writes stdin to the new private file $1, on a node without SFTP.
umask 077
set -o noclobber
cat >"$1"
