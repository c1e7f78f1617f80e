apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: second-wave
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
  annotations: {argocd.argoproj.io/sync-wave: "1"}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: work}
  source: {repoURL: "REPO_URL", targetRevision: main, path: chart, helm: {valuesObject: {value: old}}}
  syncPolicy: {automated: {prune: true}}
