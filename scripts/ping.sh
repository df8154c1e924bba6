# shellcheck shell=bash
# Checks that full-size packets cross the mesh to each "NAME ADDRESS" given.
# It waits for longer than hk takes to notice that its own connection to a node is dead.
: "${self:?}"
size=$(($(</sys/class/net/wg0/mtu) - 28))

checks=()
for peer; do
	ping -nq -c 1 -i 0.2 -w 25 -M "do" -s "$size" "${peer#* }" >/dev/null 2>&1 &
	checks+=("$!")
done
lost=()
for check in "${checks[@]}"; do
	wait "$check" || lost+=("${1% *}")
	shift
done
((${#lost[@]} == 0)) ||
	die "$self cannot reach ${lost[*]} over the mesh: UDP port 51820 must be open between them, both must have the same family of address, and at most one of a pair may be behind NAT"
