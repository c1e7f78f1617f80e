package cache

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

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
