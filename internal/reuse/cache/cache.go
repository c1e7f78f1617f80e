// Package cache keeps downloads and renders between runs, in a folder that is private to its user.
package cache

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

// Folder is a cache on disk. It exists only to save time, so an I/O error is treated as a miss. The zero Folder stores nothing.
type Folder struct {
	Dir string
	// Limit is the size in bytes that TrimIfNeeded enforces.
	Limit int64
	// Refresh makes every Get miss, while Put still stores. --no-cache sets it so that downloads are fetched again.
	// The result cache (package reuse) has its own switch.
	Refresh bool

	// added counts the bytes that this run has stored.
	added *atomic.Int64
}

// Default returns the Folder at $SLUICE_CACHE_DIR, or else at "sluice" in the user's cache folder.
func Default() (Folder, error) {
	megabytes, err := strconv.ParseUint(cmp.Or(os.Getenv("SLUICE_CACHE_MAX_MB"), "1024"), 10, 32)
	if err != nil {
		return Folder{}, fmt.Errorf("SLUICE_CACHE_MAX_MB must be a whole number of MiB, not %q", os.Getenv("SLUICE_CACHE_MAX_MB"))
	}
	f := Folder{Dir: os.Getenv("SLUICE_CACHE_DIR"), Limit: int64(megabytes) << 20, added: new(atomic.Int64)}
	if dir, err := os.UserCacheDir(); err == nil && f.Dir == "" {
		f.Dir = filepath.Join(dir, "sluice")
	}
	return f, nil
}

// IsOn reports whether the cache is enabled.
func (f Folder) IsOn() bool { return f.Dir != "" && f.Limit > 0 }

// Get returns what Put stored under key, unless it is missing or corrupt.
func (f Folder) Get(key string) ([]byte, bool) {
	if !f.IsOn() || f.Refresh {
		return nil, false
	}
	name := f.path(key)
	info, err := os.Stat(name)
	if err != nil {
		return nil, false
	}
	entry, err := os.ReadFile(name)
	if err != nil || len(entry) < sha256.Size || !bytes.Equal(checksum(key, entry[sha256.Size:]), entry[:sha256.Size]) {
		return nil, false
	}
	// Trim reads the modification time as the time of last use, which need only be right to the hour.
	if time.Since(info.ModTime()) > time.Hour {
		_ = os.Chtimes(name, time.Time{}, time.Now())
	}
	return entry[sha256.Size:], true
}

// Put stores content under key. The write is atomic, and an entry that a crash corrupts fails its checksum.
func (f Folder) Put(key string, content []byte) {
	if !f.IsOn() || os.MkdirAll(f.entriesDir(), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(f.entriesDir(), "new-")
	if err != nil {
		return
	}
	_, err = file.Write(append(checksum(key, content), content...))
	if cmp.Or(err, file.Close()) != nil || os.Rename(file.Name(), f.path(key)) != nil {
		_ = os.Remove(file.Name())
	} else if f.added != nil {
		f.added.Add(diskUsage(int64(len(content))))
	}
}

func checksum(key string, content []byte) []byte {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", key)
	hash.Write(content)
	return hash.Sum(nil)
}

func (f Folder) entriesDir() string { return filepath.Join(f.Dir, "v1") }

func (f Folder) path(key string) string {
	digest := sha256.Sum256([]byte(key))
	return filepath.Join(f.entriesDir(), hex.EncodeToString(digest[:]))
}

// Unlimited is a limit at which Trim deletes nothing.
const Unlimited = math.MaxInt64

// entryName matches the only files that Trim may delete, because the user may keep other files in the folder.
var entryName = regexp.MustCompile(`^([0-9a-f]{64}|new-\d+)$`)

func diskUsage(size int64) int64 {
	const block = 4096
	return (size/block + 1) * block
}

// Trim deletes the least recently used entries until the rest fit in limit bytes, and returns what remains.
func (f Folder) Trim(limit int64) (entries int, size int64, err error) {
	if f.Dir == "" {
		return 0, 0, errors.New("there is no cache folder: set SLUICE_CACHE_DIR")
	}
	listing, err := os.ReadDir(f.entriesDir())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, 0, nil
	}
	var files []fs.FileInfo
	for _, entry := range listing {
		// Another run may have deleted it just now.
		if info, err := entry.Info(); err == nil && entryName.MatchString(entry.Name()) {
			files, size = append(files, info), size+diskUsage(info.Size())
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for ; err == nil && size > limit; files = files[1:] {
		if err = os.Remove(filepath.Join(f.entriesDir(), files[0].Name())); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		size -= diskUsage(files[0].Size())
	}
	f.saveSize(size)
	return len(files), size, err
}

// TrimIfNeeded trims the folder if it has outgrown Limit. A file holds the running total, so most runs don't have to list the folder.
func (f Folder) TrimIfNeeded() {
	if f.added == nil || f.added.Load() == 0 {
		return
	}
	text, _ := os.ReadFile(f.sizeFile())
	before, err := strconv.ParseInt(string(text), 10, 64)
	if size := before + f.added.Swap(0); err == nil && size <= f.Limit {
		f.saveSize(size)
		return
	}
	_, _, _ = f.Trim(f.Limit - f.Limit/10)
}

func (f Folder) sizeFile() string { return filepath.Join(f.entriesDir(), "size") }

// saveSize takes no lock, so if two runs end together, one's bytes may go uncounted. The next Trim corrects the total.
func (f Folder) saveSize(size int64) {
	_ = os.WriteFile(f.sizeFile(), strconv.AppendInt(nil, size, 10), 0o600)
}
