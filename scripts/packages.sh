# shellcheck shell=bash
# Installs the packages in the arguments. Those in $remove go, and must be ones
# that hk added. The units in $unwanted come with a package and must not start.
: "${remove=}" "${unwanted=}"
use_proxy
record=/var/lib/hk/packages
touch "$record"

missing=()
for package; do
	# shellcheck disable=SC2016 # dpkg-query's own variable
	[[ $(dpkg-query -W -f '${db:Status-Status}' -- "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done

if ((${#missing[@]})); then
	{ cat "$record" && printf '%s\n' "${missing[@]}"; } | sort -u | replace "$record" 644
	for unit in $unwanted; do
		[[ " ${missing[*]} " != *" ${unit%.service} "* ]] || ln -sf /dev/null "/etc/systemd/system/$unit"
	done
	# apt would write two caches, both before and after this one use.
	apt_get update -o Acquire::Languages=none -o pkgCacheFile::Generate=false
	apt_get install -o Dir::Cache::srcpkgcache= --no-install-recommends -- "${missing[@]}"
fi

for package in $remove; do
	# dpkg refuses where something else needs the package; apt would take that too.
	apt_get check
	DEBIAN_FRONTEND=noninteractive dpkg --remove -- "$package" >&2 || say "$package stays, because another package needs it"
	{ grep -vxF -- "$package" "$record" || true; } | replace "$record" 644
done
