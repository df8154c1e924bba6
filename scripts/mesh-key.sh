# shellcheck shell=bash
# Prints the node's public key. The private one is made once, and stays here.
key=/etc/wireguard/wg0.key
if [[ ! -s $key ]]; then
	wg genkey | replace "$key" 600
	sync "$key" "${key%/*}"
fi
wg pubkey <"$key"
