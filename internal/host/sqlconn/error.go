package sqlconn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"
)

// An Error is a statement that failed, in words that are fit for a tool.
type Error struct {
	// Code is one of this package's, which start with ERR_SQL_, or the database's SQLSTATE.
	Code    string
	Message string
	cause   error
}

func (e *Error) Error() string { return e.Message }

// Unwrap gives the driver's error, whose text may hold parts of the URL.
func (e *Error) Unwrap() error { return e.cause }

const codeUnavailable = "ERR_SQL_UNAVAILABLE"

var (
	// ErrRolledBack is the error for using a transaction that is over.
	ErrRolledBack = &Error{Code: "ERR_SQL_ROLLED_BACK", Message: "the transaction is over: it has ended, or was rolled back because one of its statements failed"}

	errLost         = &Error{Code: codeUnavailable, Message: "the connection to the database was lost. If the statement changes data, check whether it did before trying again"}
	errReadOnly     = &Error{Code: "ERR_SQL_READ_ONLY", Message: "the connection is read-only. To let tools change data, set write = true in its table in toolrack.toml"}
	errSeveral      = refused("a query is one statement. Send each by itself, or in a transaction")
	errBadURL       = misconfigured("its url is not valid. Check its form and its options, and percent-encode signs such as @, / and # in a password")
	errLogin        = misconfigured("the server refused the user or password in its url")
	errNoSuchDB     = misconfigured("the database in its url does not exist, or its user may not use it")
	errUploadOption = misconfigured("its url has an option that an upload cannot use. Keep only sslmode, and set others, such as search_path, with ALTER ROLE")
	errPowerful     = misconfigured("its user can reach the server's files, which no transaction prevents. " +
		"Connect as a user with only the rights that the tools need, or accept that with superuser = true in its table in toolrack.toml")
)

func refused(format string, args ...any) error {
	return &Error{Code: "ERR_SQL_STATEMENT", Message: fmt.Sprintf(format, args...)}
}

func misconfigured(message string) error { return &Error{Code: "ERR_SQL_SETTINGS", Message: message} }

// rejected is a server's own error for a statement.
func rejected(state, message string, write bool) error {
	const readOnlyTransaction = "25006"
	if state == readOnlyTransaction && !write {
		return errReadOnly
	}
	return &Error{Code: state, Message: message}
}

// unreachable says why a connection could not be made. A driver's own words would name the host and the user.
func unreachable(err error) error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	reason := "the server did not complete the handshake. Check the kind of database and the TLS option in its url"
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		reason = "its host was not found"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		reason = "the server's certificate is not trusted, or is for another host"
	} else if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() {
		reason = "the server did not answer in time"
	} else if number, ok := errors.AsType[syscall.Errno](err); ok {
		reason = number.Error() + ". Check that the server is running"
	}
	return &Error{Code: codeUnavailable, Message: "cannot connect to the database: " + reason, cause: err}
}

func turnedAway(code any) error {
	return &Error{Code: codeUnavailable, Message: fmt.Sprintf("the server turned the connection away, with error %v. It may be starting, stopping or full", code)}
}

// orCancelled gives the end of ctx as the reason for an error, since drivers report it in many ways.
func orCancelled(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
