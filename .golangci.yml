version: "2"

run:
  # Lints the umbrella's re-exports too.
  build-tags: [full]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errorlint
    - fatcontext
    - gocheckcompilerdirectives
    - gocritic
    - gocyclo
    - intrange
    - makezero
    - mirror
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - testableexamples
    - testifylint
    - unconvert
    - usetesting
    - wastedassign
  settings:
    gocritic:
      # Matrices are A, B and C, and their sizes M, N and K.
      disabled-checks: [captLocal]
    gocyclo:
      # High enough for a flat switch over opcodes or types.
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: dot-imports
        - name: error-return
        - name: error-strings
        - name: exported
          arguments: [disableStutteringCheck]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    testifylint:
      # Exact float results are part of the contract, and independent errors
      # are best reported together.
      disable: [float-compare, require-error]
  exclusions:
    presets: [std-error-handling]
    rules:
      # An example shows its subject, not the check after each call.
      - path: (^|/)example[a-z_]*_test\.go$
        linters: [errcheck]
      - path: (^|/)example[a-z_]*_test\.go$
        text: exitAfterDefer

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/oxicuda-go/oxicuda]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
