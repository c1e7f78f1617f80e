stack:
  web:
    config:
      replicas: 5
      resources:
        # Maps merge key by key, so the default requests stay.
        limits:
          memory: 512Mi
