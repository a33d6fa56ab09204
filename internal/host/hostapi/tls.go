package hostapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// tlsOptions are what a tool may choose about TLS. Certificates and keys are PEM.
type tlsOptions struct {
	// CA replaces the machine's roots.
	CA, Cert, Key string
	ServerName    string
	// Insecure goes on with a server whose certificate does not verify.
	Insecure               bool
	MinVersion, MaxVersion uint16
}

func (o tlsOptions) config(g *guard.Guard) (*tls.Config, error) {
	if err := g.CheckUnswapped([]byte(o.CA+o.Cert+o.Key+o.ServerName), "as an option of TLS"); err != nil {
		return nil, err
	}
	config := &tls.Config{ServerName: o.ServerName, InsecureSkipVerify: o.Insecure, MinVersion: o.MinVersion, MaxVersion: o.MaxVersion}
	if o.CA != "" {
		// As in Node, text with no certificate in it trusts nobody.
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(withoutBOM(o.CA))
	}
	if o.Cert != "" || o.Key != "" {
		pair, err := tls.X509KeyPair(withoutBOM(o.Cert), withoutBOM(o.Key))
		if err != nil {
			return nil, invalid("ERR_INVALID_ARG_VALUE", "The options cert and key must be a certificate and its unencrypted key, in PEM: %v", err)
		}
		// Certificates would keep it back from a server that does not list its issuer.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}

func withoutBOM(text string) []byte { return []byte(strings.ReplaceAll(text, "\ufeff", "")) }

// A tlsSession is what a handshake agreed on.
type tlsSession struct {
	Protocol string `json:"protocol"`
	Cipher   string `json:"cipher"`
	ALPN     string `json:"alpn"`
	// Unauthorized is the code of what is wrong with the certificate, if the tool chose to go on regardless.
	Unauthorized string        `json:"unauthorized,omitempty"`
	Certificates []certificate `json:"certificates"`
}

// A certificate has the fields of Node's getPeerCertificate that take parsing.
type certificate struct {
	Subject      map[string]any `json:"subject"`
	Issuer       map[string]any `json:"issuer"`
	AltNames     string         `json:"subjectaltname,omitempty"`
	CA           bool           `json:"ca"`
	ValidFrom    string         `json:"valid_from"`
	ValidTo      string         `json:"valid_to"`
	SerialNumber string         `json:"serialNumber"`
	Raw          []byte         `json:"raw"`
}

// handshake verifies the server itself, since Node says what is wrong even with a certificate that it lets pass.
func handshake(ctx context.Context, tcp net.Conn, config *tls.Config, identity string) (*tls.Conn, *tlsSession, error) {
	session, insecure := &tlsSession{}, config.InsecureSkipVerify
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		chain := state.PeerCertificates
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, issuer := range chain[1:] {
			options.Intermediates.AddCert(issuer)
		}
		_, err := chain[0].Verify(options)
		if err == nil && identity != "" {
			err = chain[0].VerifyHostname(identity)
		}
		if err == nil {
			return nil
		}
		failure := &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		if !insecure {
			return failure
		}
		session.Unauthorized = certificateCode(failure)
		return nil
	}
	conn := tls.Client(tcp, config)
	if err := conn.HandshakeContext(ctx); errors.Is(err, context.DeadlineExceeded) {
		return nil, nil, &Error{Code: "ETIMEDOUT", Message: fmt.Sprintf("the TLS handshake did not finish in %v", setupTimeout)}
	} else if err != nil {
		return nil, nil, err
	}
	state := conn.ConnectionState()
	session.Protocol = strings.Replace(tls.VersionName(state.Version), " ", "v", 1)
	session.Cipher, session.ALPN = tls.CipherSuiteName(state.CipherSuite), state.NegotiatedProtocol
	for _, c := range state.PeerCertificates {
		session.Certificates = append(session.Certificates, describeCertificate(c))
	}
	return conn, session, nil
}

func describeCertificate(c *x509.Certificate) certificate {
	const layout = "Jan _2 15:04:05 2006 GMT"
	var names []string
	for _, name := range c.DNSNames {
		// A comma would let one name pass for two.
		names = append(names, "DNS:"+strings.ReplaceAll(name, ",", `\u002c`))
	}
	for _, address := range c.IPAddresses {
		names = append(names, "IP Address:"+address.String())
	}
	return certificate{
		Subject: describeName(c.Subject), Issuer: describeName(c.Issuer), AltNames: strings.Join(names, ", "), CA: c.IsCA,
		ValidFrom: c.NotBefore.UTC().Format(layout), ValidTo: c.NotAfter.UTC().Format(layout),
		SerialNumber: fmt.Sprintf("%X", c.SerialNumber.Bytes()), Raw: c.Raw,
	}
}

func describeName(name pkix.Name) map[string]any {
	parts := map[string]any{}
	for key, values := range map[string][]string{
		"C": name.Country, "ST": name.Province, "L": name.Locality, "O": name.Organization, "OU": name.OrganizationalUnit, "CN": {name.CommonName},
	} {
		if len(values) > 1 {
			parts[key] = values
		} else if len(values) == 1 && values[0] != "" {
			parts[key] = values[0]
		}
	}
	return parts
}
