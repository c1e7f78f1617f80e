// Package helmtest contains only the tests that need the real Helm. Building Helm 3 takes minutes on a new machine,
// and go test gives each package ten, so they are apart from the tests in cmd/sluice.
package helmtest
