apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: cleanup
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: work}
  source: {repoURL: "REPO_URL", targetRevision: main, path: cleanup}
  syncPolicy: {automated: {prune: true}}
