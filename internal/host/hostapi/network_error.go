package hostapi

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
)

// networkError gives a failure of DNS, TCP, TLS or HTTP the code that it has in Node. Others pass through.
func networkError(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		code, errno := "EAI_AGAIN", -3001
		if lookup.IsNotFound {
			code, errno = "ENOTFOUND", -3008
		}
		return &Error{Code: code, Errno: errno, Syscall: "getaddrinfo", Hostname: lookup.Name, Message: "getaddrinfo " + code + " " + lookup.Name}
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		if known := socketError(failure); known != nil {
			return known
		}
	}
	if failure, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Error{Code: certificateCode(failure), Message: failure.Err.Error()}
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return &Error{Code: "ERR_SSL_WRONG_VERSION_NUMBER", Message: err.Error()}
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	timeout, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &Error{Name: "SocketError", Code: "UND_ERR_SOCKET", Message: "other side closed"}
	case corrupt, errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum), errors.Is(err, zlib.ErrHeader), errors.Is(err, zlib.ErrChecksum):
		return &Error{Code: "Z_DATA_ERROR", Errno: -3, Message: err.Error()}
	case isNetwork && timeout.Timeout():
		return &Error{Code: "ETIMEDOUT", Message: strings.TrimPrefix(err.Error(), "net/http: ")}
	}
	return err
}

func socketError(failure *net.OpError) *Error {
	errno, _ := errors.AsType[syscall.Errno](failure)
	if failure.Timeout() {
		errno = syscall.ETIMEDOUT
	}
	code, ok := map[syscall.Errno]string{
		syscall.ECONNREFUSED: "ECONNREFUSED", syscall.ECONNRESET: "ECONNRESET", syscall.ECONNABORTED: "ECONNABORTED",
		syscall.EPIPE: "EPIPE", syscall.ETIMEDOUT: "ETIMEDOUT", syscall.EHOSTUNREACH: "EHOSTUNREACH",
		syscall.ENETUNREACH: "ENETUNREACH", syscall.EADDRNOTAVAIL: "EADDRNOTAVAIL", syscall.EMFILE: "EMFILE",
		// Winsock's own numbers.
		10053: "ECONNABORTED", 10054: "ECONNRESET", 10061: "ECONNREFUSED",
	}[errno]
	if !ok {
		return nil
	}
	known := &Error{Code: code, Errno: -int(errno), Syscall: failure.Op, Message: failure.Op + " " + code}
	if address, ok := failure.Addr.(*net.TCPAddr); ok && failure.Op == "dial" {
		known.Syscall, known.Address, known.Port = "connect", address.IP.String(), address.Port
		known.Message = "connect " + code + " " + address.String()
	}
	return known
}

func certificateCode(failure *tls.CertificateVerificationError) string {
	if _, ok := errors.AsType[x509.HostnameError](failure); ok {
		return "ERR_TLS_CERT_ALTNAME_INVALID"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](failure); ok && invalid.Reason == x509.Expired {
		return "CERT_HAS_EXPIRED"
	}
	if chain := failure.UnverifiedCertificates; len(chain) == 1 && string(chain[0].RawIssuer) == string(chain[0].RawSubject) {
		return "DEPTH_ZERO_SELF_SIGNED_CERT"
	}
	return "UNABLE_TO_VERIFY_LEAF_SIGNATURE"
}
