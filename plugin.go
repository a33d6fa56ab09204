package toolrack

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/toolrack/toolrack/internal/server"
	"github.com/toolrack/toolrack/tool"
)

// A Plugin brings tools and services that have something to open and close.
type Plugin interface {
	// Register says what the plugin offers. Every plugin is registered before the project loads, and before any starts.
	Register(setup *Setup) error
	// Start is called in the order of [Options.Plugins], with the tools in place. Its context bounds only the start.
	// The plugin may keep the rack, to add and remove tools later.
	Start(ctx context.Context, rack *Rack) error
	// Stop is called in the reverse order, for each plugin whose Start succeeded.
	Stop(ctx context.Context) error
}

// A Setup takes what a plugin offers, during its Register only. A mistake made with it fails [Open].
type Setup struct {
	rack  *Rack
	tools []tool.Tool
	err   error
}

// Add serves tools to everyone.
func (s *Setup) Add(tools ...tool.Tool) {
	s.mustBeOpen()
	s.tools = append(s.tools, tools...)
}

// Use wraps every tool, Go or JavaScript. Earlier middleware stands outside later.
func (s *Setup) Use(middleware ...tool.Middleware) {
	s.mustBeOpen()
	s.rack.middleware = append(s.rack.middleware, middleware...)
}

func (s *Setup) mustBeOpen() {
	if s.rack == nil {
		panic("toolrack: a Setup was used after Register returned. To add tools later, use Rack.Add")
	}
}

// Provide shares a service with the other plugins and the program, under the type T, which may be an interface.
func Provide[T any](s *Setup, service T) {
	s.mustBeOpen()
	key := reflect.TypeFor[T]()
	if _, taken := s.rack.provided[key]; taken {
		s.err = errors.Join(s.err, fmt.Errorf("a service of the type %s is already provided", key))
	}
	s.rack.provided[key] = service
}

// Service returns what a plugin gave to [Provide] under the type T.
func Service[T any](r *Rack) (T, error) {
	service, ok := r.provided[reflect.TypeFor[T]()].(T)
	if !ok {
		return service, fmt.Errorf("no plugin provides a service of the type %s. Add one that does to Options.Plugins", reflect.TypeFor[T]())
	}
	return service, nil
}

func (r *Rack) register(plugin Plugin) error {
	setup := &Setup{rack: r}
	err := plugin.Register(setup)
	setup.rack = nil
	if err = errors.Join(err, setup.err); err == nil {
		err = r.Add(setup.tools...)
	}
	if err != nil {
		return fmt.Errorf("registering the plugin %T: %w", plugin, err)
	}
	return nil
}

func (r *Rack) startPlugins(ctx context.Context) error {
	for _, plugin := range r.options.Plugins {
		if err := plugin.Start(ctx, r); err != nil {
			return fmt.Errorf("starting the plugin %T: %w", plugin, err)
		}
		r.started = append(r.started, plugin)
	}
	return nil
}

func (r *Rack) stopPlugins() error {
	ctx, cancel := context.WithTimeout(context.Background(), server.ShutdownGrace)
	defer cancel()
	var failures []error
	for _, plugin := range slices.Backward(r.started) {
		if err := plugin.Stop(ctx); err != nil {
			err = fmt.Errorf("stopping the plugin %T: %w", plugin, err)
			// Close is mostly deferred, and its error unread.
			r.options.Log.Error(err.Error())
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
