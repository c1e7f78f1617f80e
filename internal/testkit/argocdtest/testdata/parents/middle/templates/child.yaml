apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ .Values.child }}
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  destination: {server: https://kubernetes.default.svc, namespace: work}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
  source:
    repoURL: REPO_URL
    targetRevision: main
    path: workload
    helm: {parameters: [{name: size, value: large}]}
