package sqlconn

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

// A postgresStep is one statement of an exchange.
type postgresStep struct {
	text   string
	values [][]byte
	types  []uint32
	// result takes the rows. Without one they are dropped.
	result *Result
	// commit ends the implicit transaction after the statement.
	commit bool
}

// A postgresStatement is prepared on the server. It has no description until the exchange that prepares it is read.
type postgresStatement struct {
	name        string
	description *pgconn.StatementDescription
}

// exchange runs steps in one round trip, and stops at the first that fails. The extended protocol takes one statement
// in each, and no more.
func (c *postgres) exchange(ctx context.Context, steps ...postgresStep) error {
	pipeline := c.conn.StartPipeline(ctx)
	statements := make([]*postgresStatement, len(steps))
	for i, step := range steps {
		statements[i] = c.send(pipeline, step)
		if step.commit {
			pipeline.SendPipelineSync()
		}
	}
	err := pipeline.Sync()
	for i := 0; err == nil && i < len(steps); i++ {
		err = c.receive(pipeline, statements[i], steps[i].result)
	}
	if _, ours := errors.AsType[*Error](err); ours {
		// The rest of the rows are not waited for.
		c.close()
	}
	return cmp.Or(err, pipeline.Close())
}

func (c *postgres) send(pipeline *pgconn.Pipeline, step postgresStep) *postgresStatement {
	if c.prepared == nil || c.inTx {
		pipeline.SendQueryParams(step.text, step.values, step.types, nil, nil)
		return nil
	}
	key := []byte(step.text)
	for _, oid := range step.types {
		key = strconv.AppendUint(append(key, 0), uint64(oid), 10)
	}
	statement := c.prepared[string(key)]
	if statement == nil {
		statement = &postgresStatement{name: rand.Text()}
		c.prepared[string(key)] = statement
		pipeline.SendPrepare(statement.name, step.text, step.types)
	}
	if statement.description == nil {
		pipeline.SendQueryPrepared(statement.name, step.values, nil, nil)
	} else {
		pipeline.SendQueryStatement(statement.description, step.values, nil, nil)
	}
	return statement
}

// receive reads the outcome of the next step.
func (c *postgres) receive(pipeline *pgconn.Pipeline, statement *postgresStatement, result *Result) error {
	for {
		next, err := pipeline.GetResults()
		if err != nil || next == nil {
			return cmp.Or[error](err, errLost)
		}
		switch next := next.(type) {
		case *pgconn.StatementDescription:
			next.Name, statement.description = statement.name, next
		case *pgconn.ResultReader:
			return c.read(next, result)
		}
	}
}

func (c *postgres) read(rows *pgconn.ResultReader, result *Result) error {
	if result == nil {
		_, err := rows.Close()
		return err
	}
	fields := rows.FieldDescriptions()
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	result.setColumns(names)
	for rows.NextRow() {
		cells := rows.Values()
		if len(cells) != len(fields) {
			return errLost
		}
		if err := result.addRow(func(i int) { c.write(result, fields[i].DataTypeOID, cells[i]) }); err != nil {
			return err
		}
	}
	tag, err := rows.Close()
	result.changed = tag.RowsAffected()
	return err
}
