# shellcheck shell=bash
# Prints each pod's id and the header of its service account token, which is not secret.
shopt -s nullglob
for token in /var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/kube-api-access-*/token; do
	pod=${token#/var/lib/kubelet/pods/}
	if header=$(cut -d. -f1 "$token" 2>/dev/null); then echo "${pod%%/*} $header"; fi
done
