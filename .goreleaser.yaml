version: 2
project_name: sluice

builds:
  - main: ./cmd/sluice
    # Static, so that it runs in an empty image.
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    # The linker would strip the debug information anyway.
    gcflags: [all=-dwarf=false]
    # Go takes the version from the tag.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

# internal/scaffold/cijobs relies on the names of the archives and of the checksums.
archives:
  - name_template: "sluice_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs, deploy]

checksum:
  name_template: checksums.txt

release:
  prerelease: auto
