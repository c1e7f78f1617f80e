// Package servertest runs tests in a network of their own, and starts servers for them. It works on Linux.
package servertest
