install:
  baseDomain: example.com
  machineType: medium
  proxy: proxy.example.com:3128
  workers: 3
