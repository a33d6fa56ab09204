package main

import (
	"context"
	"slices"
)

// A method is a way to measure. Each of its samples has one number for each figure.
type method struct {
	figures []figure
	open    func(context.Context, *trial) (sampler, error)
}

// A figure is a row of the report.
type figure struct {
	label          string
	higherIsBetter bool
}

type sampler func() ([]float64, error)

// A trial is one contender's part in a measure.
type trial struct {
	*rig
	contender *contender
	project   *project
	// running holds the processes that last from round to round.
	running []*process
	sample  sampler
	samples [][]float64
	err     error
}

type result struct {
	measure
	trials []*trial
}

// take runs a measure. Contenders take turns, and each round begins with the next of them, so that a change in the
// machine's speed falls on all alike.
func (r *rig) take(ctx context.Context, m measure) result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	project, err := r.newProject(ctx, m)
	var trials []*trial
	for _, c := range slices.Concat([]*contender{toolrack}, m.peers) {
		t := &trial{rig: r, contender: c, project: project, err: err}
		defer t.stop()
		if t.err == nil {
			t.sample, t.err = m.method.open(ctx, t)
		}
		trials = append(trials, t)
	}
	for round := range r.rounds {
		for turn := range trials {
			trials[(round+turn)%len(trials)].takeSample()
		}
	}
	return result{m, trials}
}

func (t *trial) takeSample() {
	if t.err != nil {
		return
	}
	var sample []float64
	sample, t.err = t.sample()
	t.samples = append(t.samples, sample)
}

func (t *trial) stop() {
	for _, p := range t.running {
		p.stop()
	}
}

// medians gives the median of each figure.
func medians(samples [][]float64) []float64 {
	middle := make([]float64, len(samples[0]))
	for i := range middle {
		var values []float64
		for _, sample := range samples {
			values = append(values, sample[i])
		}
		middle[i] = quantile(values, 0.5)
	}
	return middle
}

// quantile sorts values, and interpolates between the two that are nearest to q.
func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	place := q * float64(len(values)-1)
	below := int(place)
	above := min(below+1, len(values)-1)
	return values[below] + (values[above]-values[below])*(place-float64(below))
}
