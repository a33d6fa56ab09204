package npm

import (
	"fmt"
	"io"
	"sync"
)

const eraseLine = "\r\x1b[K"

// progress keeps one line on a terminal up to date while packages are fetched.
type progress struct {
	w              io.Writer
	mu             sync.Mutex
	started, ended int
	shown          bool
}

// begin counts a download, and returns the function that ends it.
func (p *progress) begin(id string) (end func()) {
	p.count(&p.started, id)
	return func() { p.count(&p.ended, id) }
}

// A meter shows how many megabytes of one archive have been written to it.
type meter struct {
	progress *progress
	id       string
	size, mb int
}

func (m *meter) Write(data []byte) (int, error) {
	for m.size += len(data); m.mb < m.size>>20; {
		m.progress.count(&m.mb, fmt.Sprintf("%.40s %d MB", m.id, m.mb+1))
	}
	return len(data), nil
}

func (p *progress) count(n *int, id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if *n++; p.w == nil {
		return
	}
	p.shown = true
	// A line that wraps cannot be erased, so the name is cut short.
	_, _ = fmt.Fprintf(p.w, "%sFetching packages %d/%d  %.48s", eraseLine, p.ended, p.started, id)
}

func (p *progress) erase() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		p.shown = false
		_, _ = io.WriteString(p.w, eraseLine)
	}
}
