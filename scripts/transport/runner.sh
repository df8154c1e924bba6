# shellcheck shell=bash
# The runner is what bash reads first from stdin. The fields of one command
# follow it there, each as LENGTH NUL BYTES. Lengths let bash read in blocks,
# and show where input was cut. The outer braces make bash parse the whole
# runner before it executes any of it.
#
# The script shares this shell's names, hence the prefix on all of them.
{
	export LC_ALL=C HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
	umask 022
	cd / || exit 1

	# Reads the next field into the variable named $1. Unsetting it first drops
	# any export that came with the login's environment.
	__hk_field() {
		local __hk_size
		IFS= read -r -d '' __hk_size && [[ $__hk_size =~ ^[0-9]+$ ]] || exit 1
		unset -v "$1" && printf -v "$1" %s '' || exit 1
		((__hk_size == 0)) || IFS= read -r -N "$__hk_size" "${1?}" || exit 1
	}

	# Marks a place in both streams, which hk tells from output by the token.
	__hk_mark() {
		printf '\036%s %s\n' "$__hk_token" "$1"
		printf '\036%s %s\n' "$__hk_token" "$1" >&2
	}

	__hk_token='' __hk_mode='' __hk_job='' __hk_id='' __hk_script='' __hk_count='' __hk_word=''
	for __hk_name in token mode job id script count; do
		__hk_field "__hk_$__hk_name"
	done
	for (( ; __hk_count > 0; __hk_count--)); do
		__hk_field __hk_name
		__hk_field "$__hk_name"
	done
	__hk_field __hk_count
	for (( ; __hk_count > 0; __hk_count--)); do
		__hk_field __hk_word
		set -- "$@" "$__hk_word"
	done

	# The script's subshell must never stand in a condition or before || or &&,
	# where bash would switch set -e off for all of it.
	if [[ $__hk_mode == run || $__hk_mode == feed ]]; then
		[[ $__hk_mode == feed ]] || exec </dev/null
		__hk_mark begin
		(
			set -euo pipefail
			eval "$__hk_script"
		)
		__hk_mark "exit $?"
		exit 0
	fi

	# A job starts only when hk has seen that its folder exists and said "go".
	# So after a drop, a missing folder can only mean that /run was emptied.
	__hk_jobs=/run/hk/jobs
	__hk_run=$__hk_jobs/$__hk_id.run
	if [[ $__hk_mode == start ]]; then
		# shellcheck disable=SC2174 # The parent is meant to stay readable.
		mkdir -p -m 700 "$__hk_jobs" "$__hk_run" || exit 1
	elif [[ ! -d $__hk_run ]]; then
		__hk_mark lost
		exit 0
	fi
	__hk_mark begin
	read -r __hk_word && [[ $__hk_word == go ]] || exit 1

	# The worker holds "alive" for as long as it lives. The same lock decides
	# which of two connections may start it.
	exec 8>>"$__hk_run/alive" || exit 1
	if flock -n 8 && [[ ! -e $__hk_run/started ]]; then
		: >"$__hk_run/started" || exit 1
		# Job control gives the worker a process group of its own.
		set -m
		(
			set +m
			exec 9>>"$__hk_jobs/$__hk_job.lock" || exit 1
			if ! flock -n 9; then
				echo "waiting for an earlier run of this step to finish" >&2
				flock 9 || exit 1
			fi
			(
				exec 8>&- 9>&-
				set -euo pipefail
				eval "$__hk_script"
			)
			echo "$?" >"$__hk_run/status"
		) </dev/null >>"$__hk_run/out" 2>>"$__hk_run/err" &
		disown
		set +m
	fi

	# Opened anew, the lock is no longer shared with the worker.
	: >>"$__hk_run/err"
	exec 8>>"$__hk_run/alive" 7<"$__hk_run/err" || exit 1
	__hk_relay() {
		while IFS= read -r -N 65536 -u 7 __hk_word || [[ $__hk_word ]]; do
			printf %s "$__hk_word" >&2
		done
	}
	# One flock for the whole wait: a new one for each look would keep a small machine busy.
	exec 6< <(exec flock 8 </dev/null 2>&1)
	exec 8>&-
	while read -r -t 0.2 -u 6 || (($? > 128)); do __hk_relay; done
	__hk_relay
	if [[ -s $__hk_run/status ]]; then
		cat "$__hk_run/out" || exit 1
		read -r __hk_word <"$__hk_run/status"
		__hk_mark "exit $__hk_word"
	else
		__hk_mark killed
	fi

	# The outcome stays until hk says that it arrived. hk does not wait for this.
	if read -r -t 60 __hk_word && [[ $__hk_word == received ]]; then
		rm -rf "$__hk_run"
		find "$__hk_jobs" -maxdepth 1 -name '*.run' -mmin +720 -exec rm -rf {} +
	fi
	exit 0
}
