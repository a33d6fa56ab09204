// Bench compares toolrack with the official MCP TypeScript SDK on Bun and on Node, serving the same tool files, and with FastMCP.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A pace says how long a run takes.
type pace struct {
	rounds int
	// warm is the load that a server gets before it is measured, so that a JIT has done its work.
	warm time.Duration
	// window is the length of one sample.
	window time.Duration
}

var (
	fullPace  = pace{rounds: 5, warm: 3 * time.Second, window: 800 * time.Millisecond}
	quickPace = pace{rounds: 1, warm: 300 * time.Millisecond, window: 400 * time.Millisecond}
)

func main() {
	only := flag.String("only", "", "run only these measures, as `NAME,...`: "+measureNames())
	quick := flag.Bool("quick", false, "run one short round, to see that the measures work")
	binary := flag.String("toolrack", "", "measure the binary at `PATH`, and build none")
	flag.Parse()
	chosen, err := choose(*only)
	if flag.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q: name measures with -only", flag.Arg(0))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	p := fullPace
	if *quick {
		p = quickPace
	}
	if err := run(chosen, p, *binary); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func measureNames() string {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	return strings.Join(names, ", ")
}

func choose(only string) ([]measure, error) {
	if only == "" {
		return measures, nil
	}
	var chosen []measure
	for name := range strings.SplitSeq(only, ",") {
		i := slices.IndexFunc(measures, func(m measure) bool { return m.name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("there is no measure %q: choose from %s", name, measureNames())
		}
		chosen = append(chosen, measures[i])
	}
	return chosen, nil
}

func run(chosen []measure, p pace, binary string) error {
	if runtime.GOOS != "linux" {
		return errors.New("the benchmark needs Linux, for /proc and for processes that share a port")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	work, err := os.MkdirTemp("", "toolrack-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	r := &rig{pace: p, work: work, toolrack: binary, progress: os.Stderr}
	if err := r.setUp(ctx); err != nil {
		return err
	}
	setting := r.describe(ctx)
	err = r.compare(ctx, chosen, os.Stdout)
	fmt.Print("\n", setting)
	return err
}

// compare takes the measures and reports them. A failure stops nothing else, and is an error at the end.
func (r *rig) compare(ctx context.Context, chosen []measure, out io.Writer) error {
	var results []result
	for _, m := range chosen {
		if ctx.Err() != nil {
			break
		}
		start := time.Now()
		results = append(results, r.take(ctx, m))
		fmt.Fprintf(r.progress, "%s took %.1f s\n", m.name, time.Since(start).Seconds())
	}
	if failures := report(out, results); failures > 0 {
		return fmt.Errorf("%d of the trials failed", failures)
	}
	return context.Cause(ctx)
}
