stack:
  clusterInfo:
    enabled: true
    policies:
      - {name: identity, enabled: true}
