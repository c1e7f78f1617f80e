stack:
  web:
    enabled: true
    toggles:
      disruption-budget: true
    config:
      replicas: 3
      tag: "2.1.0"
  networkBaseline:
    enabled: true
