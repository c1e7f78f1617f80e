apiVersion: v2
name: lifecycle
description: Asks the hub for a cluster.
version: 1.0.0
