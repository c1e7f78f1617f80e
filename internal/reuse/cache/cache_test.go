package cache

import (
	"bytes"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"
)

func newFolder(t *testing.T) Folder {
	t.Setenv("SLUICE_CACHE_DIR", t.TempDir())
	t.Setenv("SLUICE_CACHE_MAX_MB", "1")
	f, err := Default()
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestLeastRecentlyUsedEntriesAreEvicted(t *testing.T) {
	f := newFolder(t)
	for i := range 8 {
		f.Put(fmt.Sprint(i), make([]byte, 200<<10))
		if err := os.Chtimes(f.path(fmt.Sprint(i)), time.Time{}, time.Now().Add(time.Duration(i-100)*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	f.Get("0")
	f.TrimIfNeeded()
	kept := ""
	for i := range 8 {
		if _, ok := f.Get(fmt.Sprint(i)); ok {
			kept += fmt.Sprint(i)
		}
	}
	if kept != "0567" {
		t.Errorf("kept %s", kept)
	}
}

func TestGetNeverReturnsACorruptEntry(t *testing.T) {
	f := newFolder(t)
	var running sync.WaitGroup
	for i := range 8 {
		running.Go(func() {
			for range 20 {
				f.Put("key", bytes.Repeat([]byte{byte(i)}, 50_000))
				if got, ok := f.Get("key"); ok && !bytes.Equal(got, bytes.Repeat(got[:1], 50_000)) {
					t.Error("Get returned a mixture of two entries")
				}
				_, _, _ = f.Trim(int64(i) << 14)
			}
		})
	}
	running.Wait()

	f.Put("key", []byte("content"))
	if err := os.Rename(f.path("key"), f.path("other")); err != nil {
		t.Fatal(err)
	}
	if _, ok := f.Get("other"); ok {
		t.Error("Get returned an entry that was stored under another key")
	}
}
