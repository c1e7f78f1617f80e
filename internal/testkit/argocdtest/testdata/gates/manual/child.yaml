apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: under-manual
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: work}
  source: {repoURL: "REPO_URL", targetRevision: main, path: chart, helm: {valuesObject: {value: old}}}
  syncPolicy: {automated: {prune: true}}
