apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - workers.yaml
  - cronjob.yaml

configMapGenerator:
  - name: sluice
    namespace: sluice
    literals:
      - REPOSITORY=https://git.example.com/fleet.git
      - IMAGE=example.com/sluice:1
      - JOBS=16

# The CronJob and its workers must run the same build, so the image is set in one place.
replacements:
  - source: {kind: ConfigMap, name: sluice, fieldPath: data.IMAGE}
    targets:
      - select: {kind: CronJob, name: sluice}
        fieldPaths:
          - spec.jobTemplate.spec.template.spec.initContainers.[name=clone].image
          - spec.jobTemplate.spec.template.spec.containers.[name=sluice].image
          - spec.jobTemplate.spec.template.spec.containers.[name=sluice].env.[name=SLUICE_IMAGE].value
