apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: teams, namespace: argocd}
spec:
  generators:
    - git: {repoURL: REPO_URL, revision: main, directories: [{path: teams/*}]}
  template:
    metadata:
      name: team-{{path.basename}}
    spec:
      project: default
      destination: {server: https://kubernetes.default.svc, namespace: work}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
      sources:
        - repoURL: REPO_URL
          targetRevision: main
          path: workload
          helm: {valueFiles: ["/{{path}}/values.yaml"]}
