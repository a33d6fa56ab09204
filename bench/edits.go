package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func edition(number int) call { return call{object{}, object{"edition": number, "packages": 10}} }

func firstEdition(_ context.Context, p *project) error {
	p.calls = []call{edition(0)}
	return nil
}

// edits times a project whose packages have been fetched and whose code has not been compiled, and then a change to its tool.
var edits = method{
	figures: []figure{{label: "first build to first result, ms"}, {label: "an edit to its first result, ms"}},
	open: func(ctx context.Context, t *trial) (sampler, error) {
		file := filepath.Join(t.project.dir, toolFile(t.project.file))
		source, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		edited := *t.project
		edited.calls = []call{edition(1)}
		once := func() ([]float64, error) {
			if err := os.RemoveAll(filepath.Join(t.cache(), "compiled")); err != nil {
				return nil, err
			}
			if err := writeFile(file, source); err != nil {
				return nil, err
			}
			begin := time.Now()
			s, err := startSession(t.command(ctx, t.project.dir, t.project.env, t.toolrack, "mcp"))
			if err != nil {
				return nil, err
			}
			defer s.finish()
			built, err := s.call(t.project.stdioExchanges()[0])
			if err != nil {
				return nil, err
			}
			saved := time.Now()
			if err := writeFile(file, bytes.Replace(source, []byte("edition = 0"), []byte("edition = 1"), 1)); err != nil {
				return nil, err
			}
			live, err := s.callUntilRight(edited.stdioExchanges()[0])
			return []float64{milliseconds(built.Sub(begin)), milliseconds(live.Sub(saved))}, err
		}
		if _, err := output(t.command(ctx, t.project.dir, t.project.env, t.toolrack, "check")); err != nil {
			return nil, err
		}
		return once, nil
	},
}

func (s *session) callUntilRight(e *exchange) (answered time.Time, err error) {
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		if answered, err = s.call(e); err == nil {
			return answered, nil
		}
	}
	return answered, fmt.Errorf("the edit did not take effect: %w", err)
}
