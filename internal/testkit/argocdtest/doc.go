// Package argocdtest has only tests, which sync what Sluice publishes with a real Argo CD.
// They run on Linux, under the build tag "servers", with the programs that .ci/argocd installs on PATH.
package argocdtest
