# The lifecycle chart reads install, and the elements read stack.
install:
  machineType: small
  # null deletes a default.
  proxy: null
stack:
  web:
    config:
      replicas: 1
