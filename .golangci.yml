version: "2"

run:
  build-tags: [lab]
  tests: true

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam]
  settings:
    misspell:
      locale: UK
      # Names that Go packages, APIs and tools have fixed.
      ignore-rules: [artifacts, color, colors, customize, flavor, flavors, initializing, neighbor, normalize, organization, unauthorized]
    # Imports run one way: cmd, e2e, ui, clustermanager, provisioner, wireguard, scripts.
    depguard:
      rules:
        hk:
          files: ["${config-path}/cmd/hk/**"]
          deny:
            - {pkg: github.com/hk/hk/e2e, desc: only hk-lab imports e2e}
        ui:
          files: ["${config-path}/ui/**"]
          deny:
            - {pkg: github.com/hk/hk/e2e, desc: imports run one way}
        clustermanager:
          files: ["${config-path}/clustermanager/**"]
          deny:
            - {pkg: github.com/hk/hk/e2e, desc: imports run one way}
            - {pkg: github.com/hk/hk/ui, desc: imports run one way}
        provisioner:
          files: ["${config-path}/provisioner/**"]
          deny:
            - {pkg: github.com/hk/hk/e2e, desc: imports run one way}
            - {pkg: github.com/hk/hk/ui, desc: imports run one way}
            - {pkg: github.com/hk/hk/clustermanager, desc: imports run one way}
        wireguard:
          files: ["${config-path}/wireguard/**"]
          deny:
            - {pkg: github.com/hk/hk/e2e, desc: imports run one way}
            - {pkg: github.com/hk/hk/ui, desc: imports run one way}
            - {pkg: github.com/hk/hk/clustermanager, desc: imports run one way}
            - {pkg: github.com/hk/hk/provisioner, desc: imports run one way}
        scripts:
          files: ["${config-path}/scripts/**"]
          deny:
            - {pkg: github.com/hk/hk/e2e, desc: imports run one way}
            - {pkg: github.com/hk/hk/ui, desc: imports run one way}
            - {pkg: github.com/hk/hk/clustermanager, desc: imports run one way}
            - {pkg: github.com/hk/hk/provisioner, desc: imports run one way}
            - {pkg: github.com/hk/hk/wireguard, desc: imports run one way}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/hk/hk]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
