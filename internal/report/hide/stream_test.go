package hide

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/secret"
)

func TestStreamChangesOnlyTheSecrets(t *testing.T) {
	const stream = `# Application a, cluster x
---
apiVersion: v1
data:
  file: |
    # A comment
    ---
    login SECRET
  user: admin
kind: ConfigMap
metadata:
  name: a
size: 9007199254740993
# Application empty, cluster x
# Application b, cluster x
---
apiVersion: v1
kind: Secret
metadata:
  name: b
stringData:
  password: SECRET
  user: USER
`
	got, err := Stream([]byte(strings.NewReplacer("SECRET", "Old-4471-pear", "USER", "admin").Replace(stream)), secret.NewSet())
	if err != nil {
		t.Fatal(err)
	}
	want := strings.NewReplacer("SECRET", Hidden, "USER", Hidden).Replace(stream)
	if d := cmp.Diff(want, string(got)); d != "" {
		t.Error(d)
	}
}
