version: 2
project_name: toolrack

builds:
  - main: ./cmd/toolrack
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # The version is the tag, which the go command records by itself.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs/*]

checksum:
  name_template: checksums.txt

release:
  draft: true
