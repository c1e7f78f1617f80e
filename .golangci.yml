version: "2"

run:
  timeout: 15m
  build-tags: [servers]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      # A folder may import itself and the folders whose rules come before its own. docs/architecture.md says what each is for.
      rules:
        base:
          files: ["${base-path}/internal/base/**"]
          allow: [&base github.com/sluice-run/sluice/internal/base]
          <<: &others
            list-mode: lax
            deny: [{pkg: github.com/sluice-run/sluice/, desc: "it comes later in the import order"}]
        model:
          files: ["${base-path}/internal/model/**"]
          allow: [&model github.com/sluice-run/sluice/internal/model, *base]
          <<: *others
        ownership:
          files: ["${base-path}/internal/ownership/**"]
          allow: [&ownership github.com/sluice-run/sluice/internal/ownership, *base, *model]
          <<: *others
        reuse:
          files: ["${base-path}/internal/reuse/**"]
          allow: [&reuse github.com/sluice-run/sluice/internal/reuse, *base, *model, *ownership]
          <<: *others
        hcl:
          files: ["${base-path}/hcl/**"]
          allow: [&hcl github.com/sluice-run/sluice/hcl, *base, *model, *ownership, *reuse]
          <<: *others
        runtimes:
          files: ["${base-path}/internal/runtimes/**"]
          allow: [&runtimes github.com/sluice-run/sluice/internal/runtimes, *base, *model, *ownership, *reuse, *hcl]
          <<: *others
        remote:
          files: ["${base-path}/internal/remote/**"]
          allow: [&remote github.com/sluice-run/sluice/internal/remote, *base, *model, *ownership, *reuse, *hcl, *runtimes]
          <<: *others
        check:
          files: ["${base-path}/internal/check/**"]
          allow: [&check github.com/sluice-run/sluice/internal/check, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote]
          <<: *others
        apps:
          files: ["${base-path}/internal/apps/**"]
          allow: [&apps github.com/sluice-run/sluice/internal/apps, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check]
          <<: *others
        render:
          files: ["${base-path}/internal/render/**"]
          allow: [&render github.com/sluice-run/sluice/internal/render, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps]
          <<: *others
        branch:
          files: ["${base-path}/internal/branch/**"]
          allow: [&branch github.com/sluice-run/sluice/internal/branch, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps, *render]
          <<: *others
        plan:
          files: ["${base-path}/internal/plan/**"]
          allow: [&plan github.com/sluice-run/sluice/internal/plan, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps, *render, *branch]
          <<: *others
        task:
          files: ["${base-path}/internal/task/**"]
          allow: [&task github.com/sluice-run/sluice/internal/task, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps, *render, *branch, *plan]
          <<: *others
        report:
          files: ["${base-path}/internal/report/**"]
          allow: [&report github.com/sluice-run/sluice/internal/report, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps, *render, *branch, *plan, *task]
          <<: *others
        # The scheduler knows nothing of git or of rendering.
        pipelines:
          files: ["${base-path}/pipelines/**"]
          allow: [&pipelines github.com/sluice-run/sluice/pipelines, *base, *model, *ownership, *reuse, *hcl, *runtimes, *check, *apps, *branch, *plan, *task, *report]
          <<: *others
        policies:
          files: ["${base-path}/policies/**"]
          allow: [&policies github.com/sluice-run/sluice/policies, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps, *render, *branch, *plan, *task, *report, *pipelines]
          <<: *others
        # No task kind imports another.
        task-kinds:
          files: ["${base-path}/tasks/*/**"]
          allow: [*base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps, *render, *branch, *plan, *task, *report, *pipelines, *policies]
          <<: *others
        tasks:
          files: ["${base-path}/tasks/*.go"]
          allow: [&tasks github.com/sluice-run/sluice/tasks, *task, *render]
          <<: *others
        # The demo is the example fleet in testdata.
        scaffold:
          files: ["${base-path}/internal/scaffold/**"]
          allow: [&scaffold github.com/sluice-run/sluice/internal/scaffold, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps, *render, *branch, *plan, *task, *report, *pipelines, *policies, *tasks, github.com/sluice-run/sluice/testdata]
          <<: *others
        runner:
          files: ["${base-path}/internal/runner/**"]
          allow: [&runner github.com/sluice-run/sluice/internal/runner, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps, *render, *branch, *plan, *task, *report, *pipelines, *policies, *tasks, *scaffold]
          <<: *others
        testkit:
          files: ["${base-path}/internal/testkit/**"]
          allow: [&testkit github.com/sluice-run/sluice/internal/testkit, *base, *model, *ownership, *reuse, *hcl, *runtimes, *remote, *check, *apps, *render, *branch, *plan, *task, *report, *pipelines, *policies, *tasks, *scaffold, *runner]
          <<: *others
    errcheck:
      # A failed write to the terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
