// Package leaks contains only tests. They plant marked secrets in every kind of input, run every command of the real program,
// and search all that it writes. They use none of Sluice's code to search, so that they can't share its blind spots.
package leaks
