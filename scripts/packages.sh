# shellcheck shell=bash
# Installs the packages in the arguments. Those in $remove go, and must be ones
# that hk added. The units in $unwanted come with a package and must not start.
# Without $start none needs to, which spares systemd a reload for each package.
: "${remove=}" "${unwanted=}" "${start=}"
use_proxy
record=/var/lib/hk/packages
touch "$record"

# shellcheck disable=SC2016 # dpkg-query's own variables
states=$(dpkg-query -W -f '<${Package} ${db:Status-Status}>' -- "$@" 2>/dev/null) || true
missing=()
for package; do
	[[ $states == *"<$package installed>"* ]] || missing+=("$package")
done

if ((${#missing[@]})); then
	{ cat "$record" && printf '%s\n' "${missing[@]}"; } | sort -u | replace "$record" 644
	for unit in $unwanted; do
		[[ " ${missing[*]} " != *" ${unit%.service} "* ]] || ln -sf /dev/null "/etc/systemd/system/$unit"
	done
	(
		[[ $start ]] || export SYSTEMD_OFFLINE=1
		change_packages install --no-install-recommends -- "${missing[@]}"
	)
fi

for package in $remove; do
	# dpkg refuses where something else needs the package; apt would take that too.
	apt_get check
	DEBIAN_FRONTEND=noninteractive dpkg --remove -- "$package" >&2 || say "$package stays, because another package needs it"
	{ grep -vxF -- "$package" "$record" || true; } | replace "$record" 644
done
