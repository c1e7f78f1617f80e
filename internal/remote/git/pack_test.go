package git

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLargeBlobsReadBackFromDeltas(t *testing.T) {
	if testing.Short() {
		t.Skip("packing large blobs is slow")
	}
	for _, format := range []string{"sha1", "sha256"} {
		t.Setenv("GIT_DEFAULT_HASH", format)
		repo, err := Init(t.Context(), t.TempDir(), "main")
		if err != nil {
			t.Fatal(err)
		}
		defer repo.Close()
		writer, err := repo.NewBlobWriter(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		random, want := rand.New(rand.NewPCG(1, 0)), map[string][]byte{}
		for i := range 40 {
			var documents []string
			for _, j := range random.Perm(6) {
				// Some documents are shared and some are not. Some sizes are at the boundaries of git's encodings.
				size := []int{0, 127, 128, 1<<16 - len(documentMarker), 1 << 16, 200_000}[j]
				documents = append(documents, strings.Repeat(fmt.Sprint(j), size), fmt.Sprint(i)[:random.IntN(2)])
			}
			content := []byte(strings.Join(documents, documentMarker))
			id, err := writer.PutWithHint(t.Context(), fmt.Sprint(i%3), content)
			if want[id] = content; err != nil {
				t.Fatal(err)
			}
		}
		if err := writer.Flush(); err != nil {
			t.Fatal(err)
		}
		for id, content := range want {
			if got, err := repo.Blob(id); err != nil || !bytes.Equal(got, content) {
				t.Fatalf("%s: blob %s reads back differently: %v", format, id, err)
			}
		}
		bases, err := repo.Run(t.Context(), "cat-file", "--batch-all-objects", "--batch-check=%(deltabase)")
		if whole := strings.Count(bases, strings.Repeat("0", 40)); err != nil || whole > len(want)/2 {
			t.Errorf("%s: %d of %d blobs are not deltas: %v", format, whole, len(want), err)
		}
	}
}
