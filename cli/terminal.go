package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/term"
)

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd()))
}

// confirm asks the person at the terminal. With nobody there, the answer is no.
func confirm(ctx context.Context, question string) bool {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return false
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", printable(question))
	line, err := interruptibly(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if err != nil {
		fmt.Fprintln(os.Stderr)
		return false
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// printable disarms control characters, with which a tool could hide the question that a person answers, or fake another.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

var errInterrupted = errors.New("interrupted")

// interruptibly lets Ctrl-C end the wait for a read of standard input, which itself cannot be cancelled.
func interruptibly[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, errInterrupted
	}
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func warn(message any) {
	fmt.Fprintln(os.Stderr, "warning:", message)
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// A lineHandler logs for a person: the message as it is, with its line breaks, and then the attributes.
type lineHandler struct {
	out   io.Writer
	attrs []slog.Attr
	// level is nil to log everything.
	level slog.Leveler
}

func (h *lineHandler) Enabled(_ context.Context, level slog.Level) bool {
	return h.level == nil || level >= h.level.Level()
}

func (h *lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &lineHandler{h.out, slices.Concat(h.attrs, attrs), h.level}
}

func (h *lineHandler) WithGroup(string) slog.Handler { return h }

func (h *lineHandler) Handle(_ context.Context, record slog.Record) error {
	var line []byte
	switch {
	case record.Level >= slog.LevelError:
		line = []byte("error: ")
	case record.Level >= slog.LevelWarn:
		line = []byte("warning: ")
	}
	line = append(line, record.Message...)
	record = record.Clone()
	record.AddAttrs(h.attrs...)
	for attr := range record.Attrs {
		if attr.Value.String() != "" {
			line = fmt.Appendf(line, "  %s", attr)
		}
	}
	_, err := h.out.Write([]byte(printable(string(line)) + "\n"))
	return err
}
