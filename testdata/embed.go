// Package testdata holds the example fleet, which `sluice demo` unpacks.
package testdata

import "embed"

// Fleet has the fleet as it stands in "fleet", and in "fleet-v1" the files that differed at its tag.
//
//go:embed all:fleet all:fleet-v1
var Fleet embed.FS
