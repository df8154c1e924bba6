#!/bin/sh
# Builds an HA cluster in the lab. Its state stays beside the binaries, away from your own.
set -eu
export HK_HOME="$PWD/bin/demo"
# A cluster does not outlive its lab.
[ "$(hk-lab machine list -o json)" != "[]" ] || rm -rf "$HK_HOME"

if [ "$(hk cluster list -o json)" = "[]" ]; then
	hk cluster create --ha --isolated-etcd --yes
else
	hk cluster apply --yes
fi
hk cluster kubeconfig --out "$HK_HOME/kubeconfig" >/dev/null 2>&1
kubectl --kubeconfig "$HK_HOME/kubeconfig" get nodes -o wide

cat <<TEXT

For a shell with hk and kubectl:
  sudo HK_HOME='$HK_HOME' KUBECONFIG='$HK_HOME/kubeconfig' bin/hk-lab shell
To clean up:
  make clean
TEXT
