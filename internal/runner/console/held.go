package console

import (
	"strings"
	"sync"
)

// HeldLog keeps what tools log until the run ends. A tool may print a secret before Sluice has seen the Secret that holds it.
// It is safe for concurrent use.
type HeldLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *HeldLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(text)
}

// PrintTo prints and forgets what was written so far.
func (l *HeldLog) PrintTo(c *Console) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.text.Len() > 0 {
		c.Print("%s", strings.TrimSuffix(l.text.String(), "\n"))
		l.text.Reset()
	}
}
