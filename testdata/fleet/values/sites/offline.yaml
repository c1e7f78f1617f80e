global:
  catalogSources:
    images.example.com: mirror.lab.example.com
install:
  baseDomain: lab.example.com
