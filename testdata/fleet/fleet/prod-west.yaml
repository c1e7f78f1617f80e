revision: v1.0.0
channel: stable
valueFiles:
  - environments/prod.yaml
