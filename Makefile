# The lab needs root, and finds Go through PATH.
SUDO := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI,HK_E2E_KEEP,HK_LAB_DEBIAN_MIRROR env "PATH=$(PATH)" "HOME=$(HOME)")
LAB := $(SUDO) bin/hk-lab
export CGO_ENABLED := 0

.PHONY: build lint test unit references e2e e2e-full e2e-release e2e-upstream e2e-defaults e2e-vm e2e-live conformance chaos fuzz bench bench-scale bin/e2e.test bin/live bin/release lab demo clean

build:
	GOGC=400 go build $(PROGRESS) -o bin/ ./cmd/hk ./cmd/hk-lab

# The linter's cache holds absolute paths, so two checkouts cannot share one.
lint:
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" golangci-lint run --timeout 20m
	go vet -tags lab ./...
	git ls-files '*.sh' .ci/run | xargs shellcheck

test: unit e2e

# Only the race detector needs a C compiler. It is kept out of the libraries for
# YAML and cryptography, which only compute, and in which it is slowest.
# It slows the simulator eightfold, so the three tests that -short cuts run in full without it.
UNWATCHED = go.yaml.in/... crypto/internal/...
unit:
	CGO_ENABLED=1 go test -race $(UNWATCHED:%=-gcflags='%=-race=false -d=checkptr=0') -short -count 1 -timeout 30m ./...
	go test -count 1 -timeout 30m -run '^Test(Interruptions|TheThousandthNode|Chaos)' ./clustermanager

# hk's requests, checked by what the clouds' makers or others have written. docs/testing.md says where
# to get the two that are in no package, for MORE='-digitalocean-openapi FILE -scaleway-cassettes FOLDER'.
GOOGLE_API = google.golang.org/api@v0.317.0
references:
	test -d bin/moto || micromamba create -qy -p "$(CURDIR)/bin/moto" -c conda-forge moto=5.1.22 flask flask-cors
	go mod download $(GOOGLE_API)
	go test -tags azurefakes -count 1 -timeout 30m ./e2e/cloud -moto "$(CURDIR)/bin/moto/bin/moto_server" \
		-google-discovery "$$(go list -m -f '{{.Dir}}' $(GOOGLE_API))" $(MORE)

lab: build
	$(LAB) up

# RUN picks scenarios by a regular expression: make e2e-full RUN=Upgrade
e2e: RUN = ^Test(Lab|HA|KilledCreate|OneNode)
# All of them take over two hours on 2 cores, so PART=1 and PART=2 each run about half.
e2e-full: RUN = $(if $(filter 1,$(PART)),^Test[A-K],$(if $(filter 2,$(PART)),^Test[L-Z],.))
e2e-full: bin/weed bin/providers bin/live
e2e e2e-full: lab bin/e2e.test
	$(LAB) exec -- bin/e2e.test -test.v -test.timeout 4h -test.run '$(RUN)' -test.skip '^Test(Defaults|VM|Conformance|Release|Upstream)'

# The last release, whose clusters, backups and unfinished work today's hk must take over.
RELEASE = d1df858
e2e-release: lab bin/e2e.test bin/providers bin/release
	$(LAB) exec -- bin/e2e.test -test.v -test.timeout 1h -test.run '^TestRelease'
bench-traffic bench-running: bin/release
bin/release:
	rm -rf bin/release
	mkdir bin/release
	git archive $(RELEASE) | tar -x -C bin/release
	go build -C bin/release -buildvcs=false -ldflags=-X=main.linkedVersion=$(RELEASE) -o hk ./cmd/hk

# On your own account, and at your cost. With IN_LAB=1 it runs against the lab's cloud of that name.
POOL = {}
bin/live:
	go build -o bin/ ./cmd/hk ./e2e/live
e2e-live: bin/live $(if $(IN_LAB),lab)
	$(if $(IN_LAB),$(LAB) exec -- )bin/live -hk bin/hk -provider '$(PROVIDER)' -pool '$(POOL)' -from '$(or $(FROM),$(if $(IN_LAB),1.33.4))' $(if $(filter 1,$(YES))$(IN_LAB),-yes)

# The parsers that hk has written itself, one after the other. By default Go would spend most of the time on shrinking inputs that work.
FUZZTIME = 10m
FUZZED = clustermanager/spec:Load provisioner/remote:SSHConfig provisioner/node:Facts clustermanager/backup:Archive provisioner/terraform:Hosts
fuzz:
	for target in $(FUZZED); do go test ./$${target%:*} -run '^$$' -fuzz "^Fuzz$${target#*:}$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x || exit; done

# The catalogue's addons that the lab cannot build, from the charts and images in the folder UPSTREAM.
e2e-upstream: lab bin/e2e.test
	GOBIN="$(CURDIR)/bin" go install github.com/letsencrypt/pebble/v2/cmd/pebble@v2.10.3
	GOBIN="$(CURDIR)/bin" go install github.com/int128/kubelogin@v1.36.4
	mv bin/kubelogin bin/kubectl-oidc_login
	$(LAB) exec -- bin/e2e.test -test.v -test.timeout 1h -test.run '^TestUpstream' -upstream-files '$(abspath $(UPSTREAM))/files' -upstream-images '$(abspath $(UPSTREAM))/images'

# These run the versions that hk chooses, which the lab compiles at the first request.
e2e-defaults: RUN = ^TestDefaults
e2e-vm: RUN = ^TestVM
conformance: RUN = ^TestConformance
e2e-defaults e2e-vm conformance: lab bin/e2e.test
	$(LAB) exec --defaults -- bin/e2e.test -test.v -test.timeout 4h -test.run '$(RUN)' -focus '$(FOCUS)' $(if $(VM_MASTER),-vm-master)

SEED = 1
ROUNDS = 30
chaos: lab bin/e2e.test
	$(LAB) exec -- bin/e2e.test -test.v -test.timeout 6h -test.run Chaos -seed $(SEED) -rounds $(ROUNDS) $(if $(VM),-vm)

# One at a time, since each needs the whole machine.
.NOTPARALLEL:
LAB_BENCHMARKS = bench-latency bench-running bench-leader bench-mesh bench-daemon bench-create bench-traffic bench-autoscale
.PHONY: $(LAB_BENCHMARKS)
bench: bench-scale $(LAB_BENCHMARKS)
$(LAB_BENCHMARKS): bench-%: lab bin/e2e.test
	$(LAB) exec -- bin/e2e.test -test.run '^$$' -test.bench '(?i)$*' -test.benchtime 1x

# Simulated nodes, so it needs no lab.
bench-scale:
	go test -run '^$$' -bench Decide ./clustermanager/autoscale
	go test -p 1 -timeout 30m -v -run 'Creating500|ThousandthNode' -bench 'Benchmark(Create|Live)$$' -benchtime 1x ./clustermanager ./ui

# The lab has no network, so the scenarios are compiled outside it.
bin/e2e.test:
	go test -c -tags lab -o $@ ./e2e

# A real S3 server, for scheduled backups.
bin/weed:
	mkdir -p bin
	command -v weed || micromamba create -qy -p "$(CURDIR)/bin/seaweedfs" -c conda-forge seaweedfs
	ln -s "$$(command -v weed || echo seaweedfs/bin/weed)" $@

# OpenTofu, and the providers that hk's modules need, laid out as a mirror.
PROVIDERS = bin/providers.new/registry.opentofu.org
PLATFORM = linux_$(shell go env GOARCH)
HASHICORP = dns/3.5.0 aws/6.46.0 google/7.33.0 azurerm/4.74.0
provider = go mod download $2@v$3 && go build -C "$$(go list -m -f '{{.Dir}}' $2@v$3)" -o "$(CURDIR)/$(PROVIDERS)/$1/$3/$(PLATFORM)/"
bin/providers:
	rm -rf bin/tofu $@.new
	micromamba create -qy -p "$(CURDIR)/bin/tofu" -c conda-forge opentofu=1.11.5 $(subst /,=,$(HASHICORP:%=terraform-provider-%))
	for provider in $(HASHICORP); do \
		mkdir -p $(PROVIDERS)/hashicorp/$$provider/$(PLATFORM) && \
		find bin/tofu -type f -name "terraform-provider-$${provider%/*}*" -perm -u+x -exec ln {} $(PROVIDERS)/hashicorp/$$provider/$(PLATFORM) \; || exit; \
	done
	$(call provider,hetznercloud/hcloud,github.com/hetznercloud/terraform-provider-hcloud,1.68.0)
	$(call provider,terraform-provider-openstack/openstack,github.com/terraform-provider-openstack/terraform-provider-openstack/v3,3.4.0)
	mv $@.new $@

TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hk-tools
GORELEASER_VERSION := 2.11.2
# Without a remote, goreleaser does not read the commit. It contacts none.
GORELEASER := env GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=remote.origin.url \
	GIT_CONFIG_VALUE_0=https://github.com/hk/hk "$(TOOLS)/bin/goreleaser"

.PHONY: dist release bin/packages

dist: $(TOOLS)/bin/goreleaser
	$(GORELEASER) release --clean --snapshot

# Publishes the tag that is checked out, with GITHUB_TOKEN.
release: $(TOOLS)/bin/goreleaser
	$(GORELEASER) release --clean

$(TOOLS)/bin/goreleaser:
	micromamba $(if $(wildcard $(TOOLS)/conda-meta),install,create) -qy -p "$(TOOLS)" -c conda-forge goreleaser=$(GORELEASER_VERSION) || \
		GOBIN="$(@D)" go install github.com/goreleaser/goreleaser/v2@v$(GORELEASER_VERSION)

# What TestPackages installs and runs: this machine's deb, and an hk from go install.
e2e-full: $(if $(filter 1,$(PART)),,$(if $(shell echo TestPackages | grep -E '$(firstword $(subst /, ,$(RUN)))'),bin/packages))
bin/packages: $(TOOLS)/bin/goreleaser
	{ sed "s/targets: .*/targets: [linux_$$(go env GOARCH)]/" .goreleaser.yaml; echo 'dist: $@'; } | \
		$(GORELEASER) release --clean --snapshot --config -
	sh e2e/go-install.sh "$(CURDIR)/$@/go-install"

demo: PROGRESS = -v
demo: lab
	$(LAB) exec -- sh e2e/demo.sh

clean: build
	$(LAB) down
	$(SUDO) rm -rf bin
