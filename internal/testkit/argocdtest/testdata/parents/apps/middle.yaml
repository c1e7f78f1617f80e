apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: middle
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  destination: {server: https://kubernetes.default.svc, namespace: argocd}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [RespectIgnoreDifferences=true]
  # This parent leaves its child's sync policy to people, so only the migration itself can restore that.
  ignoreDifferences: [{group: argoproj.io, kind: Application, jsonPointers: [/spec/syncPolicy]}]
  source:
    repoURL: REPO_URL
    targetRevision: main
    path: middle
    helm: {valuesObject: {child: leaf}}
