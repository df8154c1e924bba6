#!/bin/sh
# Installs the last commit's hk into the folder $1 as a user's go install does,
# with this repository in place of GitHub's.
set -eu
module=$(go list -m)
commit=$(git rev-parse HEAD)
repository=$(git rev-parse --path-format=absolute --git-common-dir)
go mod download
downloads=$(go env GOMODCACHE)/cache/download

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Neither go nor git has a way to the network. The module cache is one of its
# own, so that yours never takes a local commit for a published one.
export GOPROXY="file://$downloads" GOPRIVATE="$module" GOSUMDB=off GOMODCACHE="$work/modules" GOBIN="$1"
export GIT_CONFIG_COUNT=3 \
	GIT_CONFIG_KEY_0="url.file://$repository.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	GIT_CONFIG_KEY_1=protocol.allow GIT_CONFIG_VALUE_1=never \
	GIT_CONFIG_KEY_2=protocol.file.allow GIT_CONFIG_VALUE_2=always
# With -trimpath, the packages' build cache serves this build too.
go install -trimpath -modcacherw "$module/cmd/hk@$commit"
