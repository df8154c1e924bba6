# shellcheck shell=bash
# Prints a small file from the web, for a checksum that only nodes can reach.
use_proxy
curl -fsSL --retry 3 --connect-timeout 10 --max-time 60 --max-filesize 1000000 --url "$1"
