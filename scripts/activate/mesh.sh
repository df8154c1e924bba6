# shellcheck shell=bash
# Brings wg0 up, or mends it in place: a restart would cut every connection.
: "${address:?}" "${mtu:?}" "${routes:?}" "${address6=}"
[[ -f /etc/wireguard/wg0.peers ]] || replace /etc/wireguard/wg0.peers 600 </dev/null

if [[ -d /sys/class/net/wg0 ]] && systemctl -q is-active wg-quick@wg0.service; then
	wg set wg0 private-key /etc/wireguard/wg0.key
	ip address replace "$address" dev wg0
	ip link set wg0 mtu "$mtu" up
	[[ -z $address6 ]] || ip address replace "$address6" dev wg0
	for route in $routes; do ip route replace "$route" dev wg0; done
	exit
fi
ip link delete wg0 2>/dev/null || true
# A peers file that was damaged must not keep wg0 down: hk sends it again.
[[ $(saved_peers) != *"?"* ]] || : >/etc/wireguard/wg0.peers
systemctl restart wg-quick@wg0.service || explain wg-quick@wg0.service
