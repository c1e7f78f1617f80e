# The Applications of prod-east, as plain Helm Applications.
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-prod-east
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
  annotations:
    argocd.argoproj.io/manifest-generate-paths: .;/values;/values.yaml
spec:
  project: default
  destination: {server: https://kubernetes.default.svc, namespace: web}
  syncPolicy:
    automated: {prune: true, selfHeal: true, allowEmpty: true}
  source:
    repoURL: REPO_URL
    targetRevision: main
    path: stack/web
    helm:
      valueFiles: [/values.yaml, /values/environments/prod.yaml, /values/sites/central.yaml, /values/clusters/prod-east.yaml]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: cluster-info-prod-east
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
  annotations:
    argocd.argoproj.io/manifest-generate-paths: .;/values;/values.yaml
spec:
  project: default
  destination: {server: https://kubernetes.default.svc, namespace: cluster-info}
  syncPolicy:
    automated: {prune: true, selfHeal: true, allowEmpty: true}
  source:
    repoURL: REPO_URL
    targetRevision: main
    path: stack/cluster-info
    helm:
      valueFiles: [/values.yaml, /values/environments/prod.yaml, /values/sites/central.yaml, /values/clusters/prod-east.yaml]
      valuesObject:
        selectedName: prod-east
        channel: stable
        selector: {matchExpressions: {name: {key: name, operator: In, values: [prod-east]}}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: network-baseline-prod-east
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
  annotations:
    argocd.argoproj.io/manifest-generate-paths: .;/values;/values.yaml
spec:
  project: default
  destination: {server: https://kubernetes.default.svc, namespace: network-baseline}
  syncPolicy:
    automated: {prune: true, selfHeal: true, allowEmpty: true}
  source:
    repoURL: REPO_URL
    targetRevision: main
    path: stack/network-baseline
    helm:
      valueFiles: [/values.yaml, /values/environments/prod.yaml, /values/sites/central.yaml, /values/clusters/prod-east.yaml]
