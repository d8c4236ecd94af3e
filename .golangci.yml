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
        # Each layer names all that it may import of Waypost. Tests may also use the layers above, to set themselves up.
        base:
          list-mode: lax
          files: ["${base-path}/proto/**", "${base-path}/internal/base/**", "!$test"]
          allow: [waypost/proto, waypost/internal/base]
          deny:
            - { pkg: waypost/, desc: a package imports only from its own layer and those below }
        domain:
          list-mode: lax
          files: ["${base-path}/internal/domain/**", "!$test"]
          allow: [waypost/proto, waypost/internal/base, waypost/internal/domain]
          deny:
            - { pkg: waypost/, desc: a package imports only from its own layer and those below }
            - { pkg: github.com/nats-io, desc: the domain talks to no server }
            - { pkg: github.com/gocql, desc: the domain talks to no server }
            - { pkg: github.com/ClickHouse, desc: the domain talks to no server }
            - { pkg: github.com/redis, desc: the domain talks to no server }
            - { pkg: database/sql, desc: the domain talks to no server }
        logs:
          list-mode: lax
          files: ["${base-path}/internal/logs/**", "!$test"]
          allow: [waypost/proto, waypost/internal/base, waypost/internal/domain, waypost/internal/logs]
          deny:
            - { pkg: waypost/, desc: a package imports only from its own layer and those below }
        views:
          list-mode: lax
          files: ["${base-path}/internal/views/**", "!$test"]
          allow: [waypost/proto, waypost/internal/base, waypost/internal/domain, waypost/internal/logs, waypost/internal/views]
          deny:
            - { pkg: waypost/, desc: a package imports only from its own layer and those below }
        # Roles never import one another, not even in tests. The last three that each allows are for its tests.
        edge:
          list-mode: lax
          files: ["${base-path}/edge/**"]
          allow: [waypost/proto, waypost/internal/base, waypost/internal/domain, waypost/internal/logs, waypost/internal/views, waypost/edge, waypost/internal/testing, waypost/internal/app/client, waypost/deploy/local]
          deny:
            - { pkg: waypost/, desc: a role imports only itself and the layers below }
        writer:
          list-mode: lax
          files: ["${base-path}/writer/**"]
          allow: [waypost/proto, waypost/internal/base, waypost/internal/domain, waypost/internal/logs, waypost/internal/views, waypost/writer, waypost/internal/testing, waypost/internal/app/client, waypost/deploy/local]
          deny:
            - { pkg: waypost/, desc: a role imports only itself and the layers below }
        projector:
          list-mode: lax
          files: ["${base-path}/projector/**"]
          allow: [waypost/proto, waypost/internal/base, waypost/internal/domain, waypost/internal/logs, waypost/internal/views, waypost/projector, waypost/internal/testing, waypost/internal/app/client, waypost/deploy/local]
          deny:
            - { pkg: waypost/, desc: a role imports only itself and the layers below }
        analytics:
          list-mode: lax
          files: ["${base-path}/analytics/**"]
          allow: [waypost/proto, waypost/internal/base, waypost/internal/domain, waypost/internal/logs, waypost/internal/views, waypost/analytics, waypost/internal/testing, waypost/internal/app/client, waypost/deploy/local]
          deny:
            - { pkg: waypost/, desc: a role imports only itself and the layers below }
        console:
          list-mode: lax
          files: ["${base-path}/console/**"]
          allow: [waypost/proto, waypost/internal/base, waypost/internal/domain, waypost/internal/logs, waypost/internal/views, waypost/console, waypost/internal/testing, waypost/internal/app/client, waypost/deploy/local]
          deny:
            - { pkg: waypost/, desc: a role imports only itself and the layers below }
        notifier:
          list-mode: lax
          files: ["${base-path}/notifier/**"]
          allow: [waypost/proto, waypost/internal/base, waypost/internal/domain, waypost/internal/logs, waypost/internal/views, waypost/notifier, waypost/internal/testing, waypost/internal/app/client, waypost/deploy/local]
          deny:
            - { pkg: waypost/, desc: a role imports only itself and the layers below }
        roles-source:
          files: ["${base-path}/{edge,writer,projector,analytics,console,notifier}/**", "!$test", "!**/{storetest,chtest}/*.go"]
          deny:
            - { pkg: waypost/internal/testing, desc: only a role's tests may use it }
            - { pkg: waypost/internal/app, desc: only a role's tests may use it }
            - { pkg: waypost/deploy, desc: only a role's tests may use it }
        program:
          list-mode: lax
          files: ["${base-path}/cmd/**", "${base-path}/internal/app/**", "${base-path}/bench/load/**", "${base-path}/bench/lab/**", "!$test"]
          allow: [waypost/bench/lab, waypost/bench/load]
          deny:
            - { pkg: waypost/bench/, desc: the program does not import what measures it }
            - { pkg: waypost/deploy, desc: the program does not import what ships it }
            - { pkg: waypost/e2e, desc: the program does not import what tests it }
            - { pkg: waypost/internal/testing, desc: the program does not import what tests it }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
