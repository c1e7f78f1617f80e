package branch

import (
	"encoding/json"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// RecoverBootstrap reads the state's BootstrapSettings from the bootstrap file of the main branch, if the state lacks them.
func (s *Snapshot) RecoverBootstrap(blobs Reader, main string) error {
	blob := s.Written[FilePath{main, bootstrapPath}]
	if blob == "" || s.State.Bootstrap != (BootstrapSettings{}) {
		return nil
	}
	content, err := blobs.Get(blob)
	if err != nil {
		return err
	}
	// If someone has broken the file, the run's own settings apply.
	documents, _ := manifest.ParseStream(content)
	var a argoApplication
	if len(documents) == 1 && json.Unmarshal(documents[0].JSON, &a) == nil && a.Spec.Source.RepoURL != "" {
		s.State.Bootstrap = BootstrapSettings{RepoURL: a.Spec.Source.RepoURL, Namespace: a.Metadata.Namespace, Project: a.Spec.Project}
	}
	return nil
}
