# shellcheck shell=bash
# Runs the user's $hook if it changed. That file is a script or, with $image set,
# a container's image and command, with a NUL after each word.
: "${changed=}" "${hook:?}" "${image=}"
[[ $changed ]] || exit 0
use_proxy

if [[ $image ]]; then
	mapfile -d '' -t words <"$hook"
	id=hk-${hook##*/}
	ctr -n hk images pull --hosts-dir /etc/containerd/certs.d --local -- "$image" >/dev/null
	ctr -n hk containers delete "$id" 2>/dev/null || true
	timeout 1800 ctr -n hk run --rm --privileged --net-host \
		--mount type=bind,src=/,dst=/host,options=rbind:rslave:rw -- "$image" "$id" "${words[@]:1}"
elif [[ $(head -c 2 "$hook") == '#!' ]]; then
	timeout 1800 "$hook"
else
	timeout 1800 bash -e "$hook"
fi
