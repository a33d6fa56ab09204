package main

import (
	"context"
	"os"
	"slices"
	"time"
)

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// repeat samples at least once, until the time is up, and gives the medians.
func repeat(d time.Duration, sample sampler) ([]float64, error) {
	var samples [][]float64
	for end := time.Now().Add(d); len(samples) == 0 || time.Now().Before(end); {
		values, err := sample()
		if err != nil {
			return nil, err
		}
		samples = append(samples, values)
	}
	return medians(samples), nil
}

// starts times a new process up to its first result, once an earlier one has filled the caches.
var starts = method{
	figures: []figure{{label: "start to first result, ms"}, {label: "RSS after it, MB"}, {label: "PSS after it, MB"}},
	open: func(ctx context.Context, t *trial) (sampler, error) {
		args, err := t.contender.command(ctx, t, overStdio)
		if err != nil {
			return nil, err
		}
		first := t.project.stdioExchanges()[0]
		once := func() ([]float64, error) {
			begin := time.Now()
			s, err := startSession(t.command(ctx, t.project.dir, t.project.env, args...))
			if err != nil {
				return nil, err
			}
			defer s.finish()
			answered, err := s.call(first)
			if err != nil {
				return nil, err
			}
			rss, pss, err := memory(s.process)
			return []float64{milliseconds(answered.Sub(begin)), rss, pss}, err
		}
		_, err = once()
		return func() ([]float64, error) { return repeat(t.window/3, once) }, err
	},
}

// oneAtATime times calls over stdio, each sent when the last is answered.
var oneAtATime = method{
	figures: []figure{{label: "one call at a time, ms"}},
	open: func(ctx context.Context, t *trial) (sampler, error) {
		args, err := t.contender.command(ctx, t, overStdio)
		if err != nil {
			return nil, err
		}
		s, err := startSession(t.command(ctx, t.project.dir, t.project.env, args...))
		if err != nil {
			return nil, err
		}
		t.running = append(t.running, s.process)
		exchanges, sent := t.project.stdioExchanges(), 0
		once := func() ([]float64, error) {
			sent++
			begin := time.Now()
			answered, err := s.call(exchanges[sent%len(exchanges)])
			return []float64{milliseconds(answered.Sub(begin))}, err
		}
		// A call that takes a second needs several before a JIT has done its work.
		for err == nil && sent < variants {
			_, err = once()
		}
		if err == nil {
			_, err = repeat(t.warm/3, once)
		}
		return func() ([]float64, error) { return repeat(t.window/3, once) }, err
	},
}

var (
	underLoad           = loadMethod(false)
	underLoadInSessions = loadMethod(true)
)

// loadMethod keeps every connection to an HTTP server busy.
func loadMethod(inSessions bool) method {
	figures := []figure{
		{label: "calls a second", higherIsBetter: true}, {label: "p99, ms"}, {label: "CPU for a call, µs"},
		{label: "RSS under load, MB"}, {label: "PSS under load, MB"},
	}
	return method{figures, func(ctx context.Context, t *trial) (sampler, error) {
		address, err := t.listen(ctx)
		if err != nil {
			return nil, err
		}
		l := newLoad(address, t.project, inSessions)
		// The first calls may have to wait for packages and the compiler, which is no part of the warming.
		if _, err = l.run(0); err == nil {
			_, err = l.run(t.warm)
		}
		return func() ([]float64, error) { return t.sampleLoad(l) }, t.running[0].explain(err)
	}}
}

func (t *trial) sampleLoad(l *load) ([]float64, error) {
	before, err := cpuTime(t.running...)
	if err != nil {
		return nil, err
	}
	begin := time.Now()
	latencies, err := l.run(t.window)
	elapsed := time.Since(begin)
	if err != nil {
		return nil, t.running[0].explain(err)
	}
	// Read as the last answer arrives: reading under way would stall the server, and no runtime frees memory so soon.
	rss, pss, err := memory(t.running...)
	if err != nil {
		return nil, err
	}
	after, err := cpuTime(t.running...)
	calls := float64(len(latencies))
	cpu := float64((after - before).Microseconds())
	return []float64{calls / elapsed.Seconds(), quantile(latencies, 0.99), cpu / calls, rss, pss}, err
}

// listen starts the contender's HTTP server. Its first process chooses a port, and any others share it.
func (t *trial) listen(ctx context.Context) (address string, err error) {
	args, err := t.contender.command(ctx, t, overHTTP)
	if err != nil {
		return "", err
	}
	port := "0"
	for range t.contender.processes {
		p, err := start(t.command(ctx, t.project.dir, slices.Concat(t.project.env, t.contender.env, []string{"PORT=" + port}), args...))
		if err != nil {
			return "", err
		}
		t.running = append(t.running, p)
		if port, err = p.port(); err != nil {
			return "", err
		}
	}
	return loopback + ":" + port, nil
}

// firstRuns times a new project with empty caches up to its first result, the fetching of packages included.
var firstRuns = method{
	figures: []figure{{label: "install and first result, ms"}},
	open: func(ctx context.Context, t *trial) (sampler, error) {
		first := t.project.stdioExchanges()[0]
		return func() ([]float64, error) {
			home, err := os.MkdirTemp(t.work, "first-run-")
			if err != nil {
				return nil, err
			}
			defer os.RemoveAll(home)
			install, serve, err := t.contender.fromScratch(ctx, t, home)
			if err != nil {
				return nil, err
			}
			begin := time.Now()
			if install != nil {
				if _, err := output(install); err != nil {
					return nil, err
				}
			}
			s, err := startSession(serve)
			if err != nil {
				return nil, err
			}
			defer s.finish()
			answered, err := s.call(first)
			return []float64{milliseconds(answered.Sub(begin))}, err
		}, nil
	},
}
