# shellcheck shell=bash
# Runs the user's command $line. Pipes stand between it and the job's files, so
# that writing to /dev/stdout or /dev/stderr cannot truncate those.
{ bash -c -- "${line?}" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat
