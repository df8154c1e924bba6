# shellcheck shell=bash
# Prints the node's public key. The private one is made once, and stays here.
key=/etc/wireguard/wg0.key
[[ -s $key ]] || wg genkey | replace "$key" 600
wg pubkey <"$key"
