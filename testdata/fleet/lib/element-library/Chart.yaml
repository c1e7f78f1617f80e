apiVersion: v2
name: element-library
description: Renders the entries of an element that are turned on.
type: library
version: 1.0.0
