apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: rolling, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - list: {elements: [{env: staging}, {env: production}]}
  strategy:
    type: RollingSync
    rollingSync:
      steps:
        - matchExpressions: [{key: env, operator: In, values: [staging]}]
        - matchExpressions: [{key: env, operator: In, values: [production]}]
  template:
    metadata: {name: "{{ .env }}", labels: {env: "{{ .env }}"}}
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: work}
      syncPolicy: {automated: {prune: true}}
      source:
        repoURL: "REPO_URL"
        targetRevision: main
        path: chart
        helm: {valuesObject: {value: old, needsApproval: '{{ eq .env "staging" }}'}}
