package runner

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
)

// Version returns the module's version, which Go derives from the tag or commit that was built.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// BuildID distinguishes builds that may render differently. The version is enough only for a build of a clean checkout.
func BuildID() string {
	version := Version()
	if version != "devel" && !strings.HasSuffix(version, "+dirty") {
		return version
	}
	if self, err := os.Executable(); err == nil {
		if info, err := os.Stat(self); err == nil {
			return fmt.Sprint(version, " ", info.Size())
		}
	}
	return version
}
