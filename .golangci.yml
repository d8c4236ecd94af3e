version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - rowserrcheck
    - unconvert
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # A role's own internal/ is covered by the compiler, so each rule names
        # just the other roles' top packages ("$" makes the match exact).
        edge:
          files: ["${base-path}/edge/**"]
          deny:
            - { pkg: waypost/writer$, desc: roles never import one another }
            - { pkg: waypost/projector$, desc: roles never import one another }
            - { pkg: waypost/analytics$, desc: roles never import one another }
            - { pkg: waypost/console$, desc: roles never import one another }
        writer:
          files: ["${base-path}/writer/**"]
          deny:
            - { pkg: waypost/edge$, desc: roles never import one another }
            - { pkg: waypost/projector$, desc: roles never import one another }
            - { pkg: waypost/analytics$, desc: roles never import one another }
            - { pkg: waypost/console$, desc: roles never import one another }
        projector:
          files: ["${base-path}/projector/**"]
          deny:
            - { pkg: waypost/edge$, desc: roles never import one another }
            - { pkg: waypost/writer$, desc: roles never import one another }
            - { pkg: waypost/analytics$, desc: roles never import one another }
            - { pkg: waypost/console$, desc: roles never import one another }
        analytics:
          files: ["${base-path}/analytics/**"]
          deny:
            - { pkg: waypost/edge$, desc: roles never import one another }
            - { pkg: waypost/writer$, desc: roles never import one another }
            - { pkg: waypost/projector$, desc: roles never import one another }
            - { pkg: waypost/console$, desc: roles never import one another }
        console:
          files: ["${base-path}/console/**"]
          deny:
            - { pkg: waypost/edge$, desc: roles never import one another }
            - { pkg: waypost/writer$, desc: roles never import one another }
            - { pkg: waypost/projector$, desc: roles never import one another }
            - { pkg: waypost/analytics$, desc: roles never import one another }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
