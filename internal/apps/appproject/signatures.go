package appproject

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// gitPolicy is an entry of sourceIntegrity.git.policies.
type gitPolicy struct {
	Repos []struct {
		URL string `json:"url"`
	} `json:"repos"`
	GPG struct {
		Mode string   `json:"mode"`
		Keys []string `json:"keys"`
	} `json:"gpg"`
}

// Signing is what a project asks of a repository's commits.
type Signing struct {
	// Keys are key ids or fingerprints.
	Keys []string
	// IsStrict is true if the commit's history must be signed too.
	IsStrict bool
}

// Lists reports whether a key is one of Keys. Like Argo CD, it compares the last 16 digits of fingerprints, and minds their case.
func (s *Signing) Lists(key string) bool {
	id := func(key string) string {
		const idLength, fingerprintLength = 16, 40
		if len(key) == fingerprintLength {
			return key[fingerprintLength-idLength:]
		}
		return key
	}
	return key != "" && slices.ContainsFunc(s.Keys, func(listed string) bool { return id(listed) == id(key) })
}

// SigningOf returns nil if a git repository's commits need no signature. With an error, Argo CD refuses all of them.
func (s *Spec) SigningOf(repoURL string) (*Signing, error) {
	if s.SourceIntegrity.Git == nil {
		if len(s.SignatureKeys) == 0 {
			return nil, nil
		}
		signing := &Signing{}
		for _, key := range s.SignatureKeys {
			signing.Keys = append(signing.Keys, key.KeyID)
		}
		return signing, nil
	}
	policies := slices.DeleteFunc(slices.Clone(s.SourceIntegrity.Git.Policies), func(p gitPolicy) bool { return !p.covers(repoURL) })
	if len(policies) > 1 {
		return nil, errors.New("more than one of its sourceIntegrity policies covers the repository")
	}
	for _, p := range policies {
		if p.GPG.Mode == "head" || p.GPG.Mode == "strict" {
			return &Signing{p.GPG.Keys, p.GPG.Mode == "strict"}, nil
		} else if p.GPG.Mode != "none" {
			return nil, fmt.Errorf("its sourceIntegrity policy has the mode %q, which is not none, head or strict", p.GPG.Mode)
		}
	}
	return nil, nil
}

// covers compares the URL as it is written, and here a * matches slashes too.
func (p gitPolicy) covers(repoURL string) (covered bool) {
	for _, repo := range p.Repos {
		if matches(strings.TrimPrefix(repo.URL, "!"), repoURL) {
			if covered = !isNegated(repo.URL); !covered {
				break
			}
		}
	}
	return covered
}
