stack:
  networkBaseline:
    config:
      # A list replaces the default whole.
      trustedRanges: [10.20.0.0/16, 10.21.0.0/16]
