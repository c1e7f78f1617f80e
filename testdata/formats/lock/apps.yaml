apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: db, namespace: argocd}
spec:
  project: default
  destination: {name: in-cluster, namespace: db}
  source: {repoURL: 'http://charts.example.invalid', chart: db, targetRevision: 1.x, helm: {valueFiles: ['http://charts.example.invalid/values.yaml']}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: base, namespace: argocd}
spec:
  project: default
  destination: {name: in-cluster, namespace: base}
  source: {repoURL: 'https://git.example.invalid/bases.git', path: base, targetRevision: main}
