revision: main
channel: stable
valueFiles:
  - environments/prod.yaml
  - sites/central.yaml
