revision: main
valueFiles:
  - environments/prod.yaml
  - sites/central.yaml
