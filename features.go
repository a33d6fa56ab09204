package toolrack

import (
	"context"
	"errors"
	"slices"

	"github.com/toolrack/toolrack/internal/access"
	"github.com/toolrack/toolrack/internal/audit"
	"github.com/toolrack/toolrack/internal/rest"
)

// features are the parts of a rack that live in its database. Without a database they are all nil.
type features struct {
	rest.Services
	// closers run in reverse order.
	closers []func() error
}

// openFeatures is the one place where a feature is constructed, and says how it is closed. It runs while the
// project loads, and at every start of call and mcp, so a feature leaves what takes time to its first use.
func (r *Rack) openFeatures(ctx context.Context, f *features) (err error) {
	options := r.options
	if f.DB, err = openDatabase(ctx, options); f.DB == nil {
		return err
	}
	f.onClose(f.DB.Close)

	f.Audit = audit.New(f.DB, audit.Options{Retention: options.Retention})
	f.onStop(f.Audit.Close)

	if f.Access, err = access.New(ctx, f.DB, access.Options{OperatorToken: options.Token, OIDC: options.OIDC}); err != nil {
		return err
	}
	f.onStop(f.Access.Close)

	return nil
}

func (f *features) onClose(closer func() error) { f.closers = append(f.closers, closer) }

func (f *features) onStop(stop func()) {
	f.onClose(func() error {
		stop()
		return nil
	})
}

func (f *features) close() (err error) {
	for _, closer := range slices.Backward(f.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
