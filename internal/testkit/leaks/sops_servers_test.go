//go:build servers

package leaks

import (
	"os/exec"
	"regexp"
	"testing"
)

func TestNothingLeaksWithTheRealSOPS(t *testing.T) {
	sops, err := exec.LookPath("sops")
	check(t, err)
	identity, err := exec.CommandContext(t.Context(), "age-keygen").Output()
	check(t, err)
	tools := programs{
		sluice: build(t), sops: sops,
		ageKey: string(regexp.MustCompile(`AGE-\S+`).Find(identity)), ageRecipient: string(regexp.MustCompile(`age1\w+`).Find(identity)),
	}
	newTrial(t, tools, *firstSeed, sopsPlants()).runEverything()
}
