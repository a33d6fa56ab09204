package hostapi

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// maxCollected bounds each of the outputs that program.run gives back whole.
const maxCollected = 32 << 20

func startProgram(s *Scope, args programArgs, _ []byte) (reply, error) {
	job, id, err := startJob(s, args)
	if err != nil {
		return reply{}, spawnError(err, args)
	}
	return reply{value: map[string]int{"handle": id, "pid": job.pid}}, nil
}

func findProgram(s *Scope, args struct{ Name string }, _ []byte) (reply, error) {
	path, err := s.guard.Which(args.Name)
	return reply{value: path}, err
}

func waitForJob(_ *Scope, job *programJob, _ jobArgs, _ []byte) (reply, error) {
	<-job.done
	return reply{value: job.exit}, job.failure
}

func readJob(_ *Scope, job *programJob, args jobArgs, _ []byte) (reply, error) {
	piece, err := job.read(min(max(args.Fd, 1), 2))
	return reply{body: piece}, err
}

func writeJob(s *Scope, job *programJob, _ jobArgs, body []byte) (reply, error) {
	if err := s.guard.CheckUnswapped(body, "to a program"); err != nil {
		return reply{}, err
	}
	if _, err := job.pipes[0].Write(body); err != nil {
		return reply{}, &Error{Code: "EPIPE", Errno: -32, Syscall: "write", Message: "write EPIPE"}
	}
	return reply{}, nil
}

func shutJobPipe(_ *Scope, job *programJob, args jobArgs, _ []byte) (reply, error) {
	_ = job.pipes[min(max(args.Fd, 0), 2)].Close()
	return reply{}, nil
}

func signalJob(_ *Scope, job *programJob, args jobArgs, _ []byte) (reply, error) {
	if job.signal(args.Signal); args.Insist {
		time.AfterFunc(killGrace, job.kill)
	}
	return reply{}, nil
}

type jobArgs struct {
	Handle, Fd int
	Signal     string
	// Insist kills the job if the signal does not end it.
	Insist bool
}

func onJob(do func(*Scope, *programJob, jobArgs, []byte) (reply, error)) handler {
	return typed(func(s *Scope, args jobArgs, body []byte) (reply, error) {
		job, done, err := use[*programJob](s, args.Handle)
		if err != nil {
			return reply{}, err
		}
		defer done()
		return do(s, job, args, body)
	})
}

// spawnError words a failure to start as Node does.
func spawnError(err error, args programArgs) error {
	failure := systemError(err)
	if failure == nil {
		return err
	}
	if failure.Path = "/bin/sh"; len(args.Command) > 0 {
		failure.Path = args.Command[0]
	}
	failure.Syscall = "spawn " + failure.Path
	failure.Message = failure.Syscall + " " + failure.Code
	return failure
}

type runArgs struct {
	programArgs
	// Timeout is in milliseconds.
	Timeout    float64
	MaxBuffer  int
	KillSignal string
}

type runResult struct {
	programExit
	Pid int `json:"pid"`
	// Split is the size of standard output, which standard error follows in the reply's bytes.
	Split int `json:"split"`
	// Limit is ETIMEDOUT or ENOBUFS, if the job was stopped.
	Limit string `json:"limit,omitempty"`
}

func runProgram(s *Scope, args runArgs, input []byte) (reply, error) {
	if err := s.guard.CheckUnswapped(input, "to a program"); err != nil {
		return reply{}, err
	}
	job, id, err := startJob(s, args.programArgs)
	if err != nil {
		return reply{}, spawnError(err, args.programArgs)
	}
	defer s.release(id)
	passed := make(chan string, 3)
	if args.Timeout > 0 {
		defer time.AfterFunc(time.Duration(min(args.Timeout, 1<<40))*time.Millisecond, func() { passed <- "ETIMEDOUT" }).Stop()
	}
	go func() {
		_, _ = job.pipes[0].Write(input) // a program need not read its input
		_ = job.pipes[0].Close()
	}()
	var outputs [3][]byte
	var refusals [3]error
	var work sync.WaitGroup
	for fd := 1; fd <= 2; fd++ {
		work.Go(func() {
			for {
				var piece []byte
				if piece, refusals[fd] = job.read(fd); piece == nil {
					return
				}
				if outputs[fd] = append(outputs[fd], piece...); len(outputs[fd]) > min(cmp.Or(args.MaxBuffer, maxCollected), maxCollected) {
					outputs[fd] = outputs[fd][:min(len(outputs[fd]), maxCollected)]
					passed <- "ENOBUFS"
					return
				}
			}
		})
	}
	finished := make(chan struct{})
	go func() {
		work.Wait()
		<-job.done
		close(finished)
	}()
	result := runResult{Pid: job.pid}
	select {
	case <-finished:
		if len(passed) > 0 {
			result.Limit = <-passed
		}
	case result.Limit = <-passed:
		job.signal(cmp.Or(args.KillSignal, "SIGTERM"))
		select {
		case <-job.done:
		case <-time.After(killGrace):
		}
		_ = job.Close()
		<-finished
	}
	if err := cmp.Or(refusals[:]...); err != nil {
		return reply{}, err
	}
	result.programExit, result.Split = job.exit, len(outputs[1])
	return reply{result, slices.Concat(outputs[1], outputs[2])}, cmp.Or(job.failure, s.refusal())
}
