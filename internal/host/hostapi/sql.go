package hostapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/sqlconn"
	"github.com/toolrack/toolrack/tool"
)

// sqlPatience is how long a session that is closing waits for its queries to be stopped on their servers.
const sqlPatience = 3 * time.Second

type sqlArgs struct {
	Database string
	// Handle names a transaction.
	Handle int
}

// onDatabase makes an operation that a call in flight may do on a database that it is granted.
func onDatabase(serve func(*Scope, sqlconn.DB, sqlArgs, []byte) (reply, error)) handler {
	return typed(func(s *Scope, args sqlArgs, body []byte) (reply, error) {
		if !s.inCall() {
			return reply{}, &guard.Denial{Action: "use a database outside a call", Hint: "Query it in execute, and await the query before the tool returns"}
		}
		granted, err := s.guard.Database(args.Database)
		if err != nil {
			return reply{}, err
		}
		caller := tool.CallerFrom(s.call)
		db := sqlconn.DB{Caller: caller.Tenant + "\x00" + caller.User + "\x00" + caller.Agent, Settings: sqlconn.Settings{
			URL: granted.URL, Dir: granted.Dir, Write: granted.Write, Superuser: granted.Superuser,
			Connections: granted.Connections, Rows: granted.Rows, Bytes: granted.Size,
		}}
		if granted.Bounds != "" {
			db.Realm, db.Dial = caller.Tenant+" "+granted.Bounds, granted.Dial
		}
		// Noted first, since a call that times out is logged before its query has ended.
		granted.Reached(s.call)
		result, err := serve(s, db, args, body)
		if denial, ok := errors.AsType[*guard.Denial](err); ok {
			err = denial
		} else if failure, ok := errors.AsType[*sqlconn.Error](err); ok {
			err = &Error{Code: failure.Code, Message: fmt.Sprintf("database %s: %s", args.Database, failure.Message)}
		}
		return result, err
	})
}

// sqlWork is a query or a transaction. It is stopped, and rolled back, when its call ends in any way.
type sqlWork struct {
	owner  *Scope
	ctx    context.Context
	cancel context.CancelFunc
	// tx is set once begun is closed.
	tx    *sqlconn.Tx
	begun chan struct{}
}

func (w *sqlWork) Close() error {
	w.cancel()
	return nil
}

// sqlDrain counts a session's unfinished work. Without the wait, a process that exits after a timeout would leave its query running.
type sqlDrain struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

func (d *sqlDrain) Close() error {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), sqlPatience)
	go func() {
		d.running.Wait()
		cancel()
	}()
	<-ctx.Done()
	return nil
}

// startSQL ties work to the call. finish is to be called when the database is done with it.
func startSQL(s *Scope) (work *sqlWork, handle int, finish func(), err error) {
	work = &sqlWork{owner: s, begun: make(chan struct{})}
	work.ctx, work.cancel = context.WithCancel(s.ctx)
	if handle, err = s.hold(work, untilCallEnds); err != nil {
		return nil, 0, nil, err
	}
	drain := shared(s, func(*guard.Guard) *sqlDrain { return &sqlDrain{} })
	drain.mu.Lock()
	defer drain.mu.Unlock()
	if drain.closed {
		return nil, 0, nil, errAborted
	}
	drain.running.Add(1)
	return work, handle, func() {
		s.release(handle)
		drain.running.Done()
	}, nil
}

func querySQL(s *Scope, db sqlconn.DB, args sqlArgs, body []byte) (reply, error) {
	if err := s.checkStored(body, "to a database"); err != nil {
		return reply{}, err
	}
	var statement sqlconn.Statement
	if err := json.Unmarshal(body, &statement); err != nil {
		return reply{}, err
	}
	var result *sqlconn.Result
	var err error
	if args.Handle != 0 {
		err = inTransaction(s, args.Handle, func(tx *sqlconn.Tx) (err error) {
			result, err = tx.Query(statement)
			return err
		})
	} else {
		result, err = queryAlone(s, db, statement)
	}
	if err != nil {
		return reply{}, err
	}
	return reply{value: s.concealStored(result.JSON())}, nil
}

func queryAlone(s *Scope, db sqlconn.DB, statement sqlconn.Statement) (*sqlconn.Result, error) {
	work, _, finish, err := startSQL(s)
	if err != nil {
		return nil, err
	}
	defer finish()
	close(work.begun)
	return db.Query(work.ctx, statement)
}

func beginSQL(s *Scope, db sqlconn.DB, _ sqlArgs, _ []byte) (reply, error) {
	work, handle, finish, err := startSQL(s)
	if err != nil {
		return reply{}, err
	}
	defer close(work.begun)
	if work.tx, err = db.Begin(work.ctx); err != nil {
		finish()
		return reply{}, err
	}
	context.AfterFunc(work.ctx, func() {
		work.tx.Rollback()
		finish()
	})
	return reply{value: handle}, nil
}

// inTransaction refuses a transaction of another call, which the worker could have kept in a variable.
func inTransaction(s *Scope, handle int, do func(*sqlconn.Tx) error) error {
	work, done, err := use[*sqlWork](s, handle)
	if err != nil {
		return sqlconn.ErrRolledBack
	}
	defer done()
	if <-work.begun; work.owner != s || work.tx == nil {
		return &guard.Denial{Action: "use a transaction that another call began"}
	}
	return do(work.tx)
}

func commitSQL(s *Scope, _ sqlconn.DB, args sqlArgs, _ []byte) (reply, error) {
	return reply{}, endSQL(s, args.Handle, (*sqlconn.Tx).Commit)
}

func rollBackSQL(s *Scope, _ sqlconn.DB, args sqlArgs, _ []byte) (reply, error) {
	return reply{}, endSQL(s, args.Handle, func(tx *sqlconn.Tx) error { tx.Rollback(); return nil })
}

func endSQL(s *Scope, handle int, end func(*sqlconn.Tx) error) error {
	return inTransaction(s, handle, func(tx *sqlconn.Tx) error {
		defer s.release(handle)
		return end(tx)
	})
}
