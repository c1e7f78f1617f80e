stack:
  web:
    enabled: true
    config:
      replicas: 2
      tag: "2.0.0"
  networkBaseline:
    enabled: true
