stack:
  web:
    enabled: false
    policies:
      - {name: server, enabled: true}
      - {name: disruption-budget, enabled: false}
    config:
      source: images.example.com
      tag: "2.1.0"
      replicas: 2
      resources:
        requests: {cpu: 100m, memory: 128Mi}
        limits: {memory: 256Mi}
      podAnnotations: {}
