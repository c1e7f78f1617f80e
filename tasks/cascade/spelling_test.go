package cascade

import "testing"

func TestNearName(t *testing.T) {
	known := []string{"retention", "storage", "replicaCount", "zone-a", "pool1", "minReplicas", "cpu", "tls", "east", "example.com/a", "imagePullPolicy"}
	for given, want := range map[string]string{
		"retension": "retention", "stroage": "storage", "storag": "storage", "replica_count": "replicaCount", "Storage": "storage",
		"imagPulPolicy": "imagePullPolicy", "cup": "cpu",
		"zone-b": "", "pool2": "", "maxReplicas": "", "gpu": "", "ttl": "", "west": "", "example.com/b": "", "other": "", "": "",
	} {
		if got := nearName(given, known); got != want {
			t.Errorf("%q is near %q, want %q", given, got, want)
		}
	}
}
