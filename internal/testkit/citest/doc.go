// Package citest contains only tests. They run the jobs that `sluice init --ci` writes, against real git servers.
// They run on Linux with the build tag "servers", and need gitea, act, curl, jq and unzip on PATH.
package citest
