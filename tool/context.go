package tool

import (
	"context"
	"fmt"
	"log/slog"
)

type callKey struct{}

// WithCall returns a context for the code that serves call. A rack does this for its tools and services.
func WithCall(ctx context.Context, call Call) context.Context {
	return context.WithValue(ctx, callKey{}, &call)
}

// CallFrom returns the call that the context serves. Outside a call, it is the zero [Call].
func CallFrom(ctx context.Context) Call {
	if call, ok := ctx.Value(callKey{}).(*Call); ok {
		return *call
	}
	return Call{}
}

// ReportProgress tells the caller of the context's call how far it has come, if the caller listens.
func ReportProgress(ctx context.Context, progress Progress) {
	if report := CallFrom(ctx).Progress; report != nil {
		report(progress)
	}
}

// Logf writes to the log of the context's call. level is debug, info, warning or error.
func Logf(ctx context.Context, level, format string, args ...any) {
	if log := CallFrom(ctx).Log; log != nil {
		log(Log{Level: level, Text: fmt.Sprintf(format, args...)})
	}
}

// Severity returns the entry's level as log/slog has it.
func (l Log) Severity() slog.Level {
	switch l.Level {
	case "debug":
		return slog.LevelDebug
	case "warning":
		return slog.LevelWarn
	case "error":
		return slog.LevelError
	}
	return slog.LevelInfo
}
