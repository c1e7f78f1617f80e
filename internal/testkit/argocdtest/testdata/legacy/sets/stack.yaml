# The Applications of prod-west, each with two sources.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: stack
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - git:
        repoURL: REPO_URL
        revision: main
        directories: [{path: stack/*}]
  template:
    metadata:
      name: "{{.path.basename}}-prod-west"
    spec:
      project: default
      destination: {name: prod-west, namespace: "{{.path.basename}}"}
      syncPolicy:
        automated: {prune: true, selfHeal: true, allowEmpty: true}
      sources:
        - repoURL: REPO_URL
          targetRevision: main
          path: "{{.path.path}}"
          helm:
            valueFiles: [$fleet/values.yaml, $fleet/values/environments/prod.yaml]
            valuesObject:
              selectedName: prod-west
              channel: stable
              selector: {matchExpressions: {name: {key: name, operator: In, values: [prod-west]}}}
        - {repoURL: REPO_URL, targetRevision: main, ref: fleet}
