package main

import (
	"fmt"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-run/sluice/internal/remote/githost"
	"github.com/sluice-run/sluice/internal/remote/githost/githosttest"
)

// gitHostCommand is the script command `githost HOST [HEAD REPOSITORY]`, which starts a mock, and sets $API and $TOKEN.
// `githost comments` prints what was posted there.
func gitHostCommand(ts *testscript.TestScript, _ bool, args []string) {
	current := ts.Value(gitHostKey{}).(**githosttest.Server)
	if args[0] == "comments" {
		for _, comment := range (*current).Comments((*current).Me) {
			fmt.Fprintf(ts.Stdout(), "comment %d\n%s\n", comment.ID, comment.Body)
		}
		return
	}
	server := githosttest.Start(githost.Host(args[0]))
	ts.Defer(server.Close)
	if *current = server; len(args) == 3 {
		server.Head, server.HeadRepository = args[1], args[2]
	}
	ts.Setenv("API", server.API())
	ts.Setenv("TOKEN", githosttest.Token)
}

type gitHostKey struct{}
