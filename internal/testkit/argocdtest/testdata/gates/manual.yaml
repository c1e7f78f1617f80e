apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: manual
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: argocd}
  source: {repoURL: "REPO_URL", targetRevision: main, path: manual}
  syncPolicy: {}
