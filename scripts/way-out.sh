# shellcheck shell=bash
# Gives a server without a public address a default route through the gateway
# $1, and Hetzner's resolvers if it has none, since DHCP there offers neither.
device=$(ip -o route get "$1" | awk '{ for (i = 1; i < NF; i++) if ($i == "dev") print $(i + 1) }')
ip route replace default via "$1" dev "$device" onlink
resolvers=(185.12.64.1 185.12.64.2)
if systemctl -q is-active systemd-resolved; then
	grep -q '^nameserver [0-9]*\.' /run/systemd/resolve/resolv.conf || resolvectl dns "$device" "${resolvers[@]}"
else
	grep -qs '^nameserver [0-9]*\.' /etc/resolv.conf || printf 'nameserver %s\n' "${resolvers[@]}" >>/etc/resolv.conf
fi
