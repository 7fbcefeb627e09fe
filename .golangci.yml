version: "2"
run:
  build-tags: [builtin, golangci]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    rules:
      # These packages' comments are in client-gen's files, which are not linted.
      - path: pkg/generated/
        text: package-comments
      # This is retry-fix's input and output, which is awkward on purpose.
      - path: test/vet/(loops|rewritten)/
        linters: [staticcheck, unparam]
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
