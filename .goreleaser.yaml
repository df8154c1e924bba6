# Run it through make dist or make release.
version: 2
project_name: hk

env:
  - CGO_ENABLED=0

before:
  hooks:
    - rm -rf bin/share
    - env SOURCE_DATE_EPOCH={{ .CommitTimestamp }} go test -trimpath ./cmd/hk -run ^TestManual$ -share ../../bin/share
    - gzip -9nr bin/share/man

builds:
  - main: ./cmd/hk
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.linkedVersion=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

# What go install calls the same commit. A cluster refuses an hk that is older
# than the last to change it, so versions from both must sort together.
snapshot:
  version_template: >-
    {{- if eq .Summary .Tag }}{{ .Version }}
    {{- else }}
    {{- if eq .Version "0.0.0" }}0.0.0-{{ else if .Prerelease }}{{ .Version }}.0.{{ else }}{{ incpatch .Version }}-0.{{ end }}
    {{- replace (replace (replace (replace .CommitDate "-" "") ":" "") "T" "") "Z" "" }}-{{ slice .FullCommit 0 12 }}
    {{- if .IsGitDirty }}+dirty{{ end }}
    {{- end }}

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [LICENSE, README.md]

nfpms:
  - formats: [deb, rpm]
    description: Build and run Kubernetes clusters over SSH and WireGuard
    homepage: https://github.com/hk/hk
    maintainer: The hk maintainers
    license: Apache-2.0
    section: admin
    recommends: [ca-certificates]
    mtime: "{{ .CommitDate }}"
    contents:
      - {src: bin/share/completions/bash, dst: /usr/share/bash-completion/completions/hk}
      - {src: bin/share/completions/fish, dst: /usr/share/fish/vendor_completions.d/hk.fish}
      - {src: bin/share/completions/zsh, dst: /usr/share/zsh/vendor-completions/_hk, packager: deb}
      - {src: bin/share/completions/zsh, dst: /usr/share/zsh/site-functions/_hk, packager: rpm}
      - {src: bin/share/man/*.1.gz, dst: /usr/share/man/man1/}
      - {src: docs/examples/hk-daemon.service, dst: /usr/lib/systemd/system/hk-daemon.service}
      - {src: LICENSE, dst: /usr/share/doc/hk/copyright, packager: deb}
      - {src: LICENSE, dst: /usr/share/licenses/hk/LICENSE, packager: rpm}
    umask: 0o022

checksum:
  name_template: checksums.txt

release:
  github: {owner: hk, name: hk}
  prerelease: auto
