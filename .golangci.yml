version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    thelper:
      test:
        begin: false # A subtest's body is no helper, though it takes a *testing.T.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/ucpkit/ucpkit
