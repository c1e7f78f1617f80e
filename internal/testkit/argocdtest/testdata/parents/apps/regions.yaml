apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: regions, namespace: argocd}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - {region: east, to: parents}
          - {region: west, to: parents}
  template:
    metadata:
      name: "{{ .region }}"
      annotations:
        note: '{{ "{{ .kept }}" }}'
    spec:
      project: default
      destination: {name: "{{ .to }}", namespace: work}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
      source:
        repoURL: REPO_URL
        targetRevision: main
        path: workload
        helm: {valuesObject: {size: "{{ .region }}"}}
