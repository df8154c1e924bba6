# shellcheck shell=bash
# Prints a small file from the web: a checksum that only nodes can reach, or a manifest.
use_proxy
curl -fsSL --retry 3 --connect-timeout 10 --max-time 60 --max-filesize 4000000 --url "$1"
