# shellcheck shell=bash
# Changes wg0's peers live, and saves them for the next boot. Each argument is
# "KEY ALLOWED ENDPOINT", or a bare "KEY" for a peer that leaves. With $whole
# set they are all the peers, and any other one leaves.
: "${whole=}"
file=/etc/wireguard/wg0.peers

as_config() {
	awk 'NF == 3 {
		printf "[Peer]\nPublicKey = %s\nAllowedIPs = %s\n", $1, $2
		if ($3 != "-") printf "Endpoint = %s\n", $3
		# A guest has no pods, and is not called back once it has left.
		print $2 ~ /,/ ? "PersistentKeepalive = 25\n" : ""
	}'
}

# The last word on a key counts.
{
	[[ $whole ]] || saved_peers
	printf '%s\n' "$@"
} | awk 'NF { last[$1] = $0 } END { for (key in last) print last[key] }' | sort | as_config | replace "$file" 600

wg show wg0 peers | without <(saved_peers | cut -d' ' -f1) | while read -r key; do
	wg set wg0 peer "$key" remove
done
# AppArmor on Ubuntu lets wg read only from /etc/wireguard.
printf '%s\n' "$@" | as_config | replace "$file.new" 600
wg addconf wg0 "$file.new"
rm "$file.new"
