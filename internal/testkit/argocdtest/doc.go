// Package argocdtest contains only tests. They use a real Argo CD to sync what Sluice publishes.
// They run on Linux with the build tag "servers", and need the programs that .ci/argocd installs on PATH.
package argocdtest
