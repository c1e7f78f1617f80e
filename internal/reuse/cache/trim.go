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

// Unlimited is a limit that deletes nothing.
const Unlimited = math.MaxInt64

// The folder may be one that the user keeps other things in.
var entryName = regexp.MustCompile(`^([0-9a-f]{64}|new-\d+)$`)

func onDisk(size int64) int64 {
	const block = 4096
	return (size/block + 1) * block
}

// Trim deletes the entries that were used longest ago until the rest fit in limit, and says what is left.
func (f Folder) Trim(limit int64) (entries int, size int64, err error) {
	if f.Dir == "" {
		return 0, 0, errors.New("there is no cache folder: set SLUICE_CACHE_DIR")
	}
	listing, err := os.ReadDir(f.entries())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, 0, nil
	}
	var files []fs.FileInfo
	for _, entry := range listing {
		// Another run may have deleted it just now.
		if info, err := entry.Info(); err == nil && entryName.MatchString(entry.Name()) {
			files, size = append(files, info), size+onDisk(info.Size())
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for ; err == nil && size > limit; files = files[1:] {
		if err = os.Remove(filepath.Join(f.entries(), files[0].Name())); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		size -= onDisk(files[0].Size())
	}
	f.setTally(size)
	return len(files), size, err
}

// Tidy keeps the folder within its limit. A running tally spares most runs from listing it.
func (f Folder) Tidy() {
	if f.added == nil || f.added.Load() == 0 {
		return
	}
	text, _ := os.ReadFile(f.tally())
	before, err := strconv.ParseInt(string(text), 10, 64)
	if size := before + f.added.Swap(0); err == nil && size <= f.Limit {
		f.setTally(size)
		return
	}
	_, _, _ = f.Trim(f.Limit - f.Limit/10)
}

func (f Folder) tally() string { return filepath.Join(f.entries(), "size") }

// Of two runs that end together one's share may be lost. The next Trim finds the true size.
func (f Folder) setTally(size int64) {
	_ = os.WriteFile(f.tally(), strconv.AppendInt(nil, size, 10), 0o600)
}
