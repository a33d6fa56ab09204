package servers

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
)

const (
	longestLine    = 2 << 10
	linesPerMinute = 200
	// keptLines is enough for the end of a stack trace, with its message.
	keptLines = 16
	// shortestSecretLine keeps a lone brace in a secret from being redacted everywhere.
	shortestSecretLine = 8
)

// A programLog writes a program's standard error to the log, without secrets and within bounds.
type programLog struct {
	log      *slog.Logger
	redactor guard.Redactor

	mu         sync.Mutex
	unfinished []byte
	last       []string
	// count is of the entries in the minute that began at since.
	count int
	since time.Time
}

func newProgramLog(log *slog.Logger, secrets []string) *programLog {
	var values []string
	for _, secret := range secrets {
		values = append(values, secret)
		// A private key comes a line at a time.
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); line != secret && len(line) >= shortestSecretLine {
				values = append(values, line)
			}
		}
	}
	return &programLog{log: log, redactor: guard.NewRedactor(values...)}
}

func (l *programLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for piece := range bytes.Lines(data) {
		// One byte too many shows the redactor that the line is cut.
		l.unfinished = append(l.unfinished, piece[:min(len(piece), longestLine+1-len(l.unfinished))]...)
		if piece[len(piece)-1] == '\n' {
			l.endLine()
		}
	}
	return len(data), nil
}

func (l *programLog) endLine() {
	line := strings.TrimSpace(l.redactor.Excerpt(l.unfinished, longestLine))
	if l.unfinished = l.unfinished[:0]; line == "" {
		return
	}
	l.last = append(l.last[max(len(l.last)+1-keptLines, 0):], line)
	if l.hasRoom() {
		l.log.Info(line)
	}
}

func (l *programLog) hasRoom() bool {
	if time.Since(l.since) > time.Minute {
		l.since, l.count = time.Now(), 0
	}
	if l.count++; l.count == linesPerMinute+1 {
		l.log.Warn("a server writes too much to the log, and the rest of this minute is left out")
	}
	return l.count <= linesPerMinute
}

// denied logs a denial that no call reports.
func (l *programLog) denied(denial *guard.Denial) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hasRoom() {
		l.log.Warn(l.redactor.Excerpt([]byte("denied: "+denial.Message("the server")), longestLine))
	}
}

// finish returns the last lines of a program that has ended. Of many, those nearest the end are kept whole.
func (l *programLog) finish() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endLine()
	for len(strings.Join(l.last, "\n")) > longestLine {
		l.last = l.last[1:]
	}
	return strings.Join(l.last, "\n")
}
