package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// logSettings are the server's flags for its log.
type logSettings struct{ format, level string }

func (s *logSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.format, "log-format", "", "write the log in this `FORMAT`: text or json (default text)")
	flags.StringVar(&s.level, "log-level", "", "log what is at least of this `LEVEL`: debug, info, warn or error (default info)")
}

// logger keeps a log that the program has brought, unless a flag asks for another.
func (s logSettings) logger(given *slog.Logger) (*slog.Logger, error) {
	if _, ours := given.Handler().(*lineHandler); !ours && s == (logSettings{}) {
		return given, nil
	}
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(s.level, "info"))) != nil {
		return nil, usagef("--log-level must be debug, info, warn or error, not %q", s.level)
	}
	switch s.format {
	case "", "text":
		return slog.New(&lineHandler{out: os.Stderr, level: level}), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})), nil
	}
	return nil, usagef("--log-format must be text or json, not %q", s.format)
}

// withoutOAuthLibrary drops what that library writes to the default log, which it cannot be told not to do.
// It has a line for every bad request, with the sender's own words in it.
type withoutOAuthLibrary struct{ slog.Handler }

func (h withoutOAuthLibrary) Handle(ctx context.Context, record slog.Record) error {
	if source := record.Source(); source != nil && strings.HasPrefix(source.Function, "github.com/zitadel/") {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}
