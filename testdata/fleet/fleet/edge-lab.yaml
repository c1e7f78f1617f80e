revision: main
channel: fast
version: 1.34.1
hub: hub-central
install:
  workers: 2
valueFiles:
  - environments/lab.yaml
  - sites/offline.yaml
