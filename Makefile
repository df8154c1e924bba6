# The lab needs root, and finds Go through PATH.
SUDO := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI,RUN,HK_E2E_KEEP env "PATH=$(PATH)" "HOME=$(HOME)")
LAB := $(SUDO) bin/hk-lab
export CGO_ENABLED := 0

# RUN picks scenarios by a regular expression: make e2e-full RUN=Upgrade
RUN ?= .

.PHONY: build lint test unit e2e e2e-full lab demo clean

build:
	go build -o bin/ ./cmd/hk ./cmd/hk-lab

lint:
	golangci-lint run --timeout 20m
	go vet -tags lab,full ./...
	git ls-files '*.sh' .ci/run | xargs shellcheck

test: unit e2e

unit:
	go test -timeout 10m ./...

lab: build
	$(LAB) up

# The lab has no network, so the scenarios are compiled outside it.
e2e: TAGS = lab
e2e-full: TAGS = lab,full
e2e-full: bin/weed
e2e e2e-full: lab
	go test -c -tags $(TAGS) -o bin/e2e.test ./e2e
	$(LAB) exec -- bin/e2e.test -test.v -test.timeout 3h -test.run '$(RUN)'

# A real S3 server, for scheduled backups.
bin/weed:
	mkdir -p bin
	command -v weed || micromamba create -qy -p "$(CURDIR)/bin/seaweedfs" -c conda-forge seaweedfs
	ln -s "$$(command -v weed || echo seaweedfs/bin/weed)" $@

demo: lab
	$(LAB) exec -- sh e2e/demo.sh

clean: build
	$(LAB) down
	$(SUDO) rm -rf bin
