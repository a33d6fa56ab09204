package upload

import (
	"cmp"
	"context"
	"net"
	"net/url"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/source/personal"
	"github.com/toolrack/toolrack/tool"
)

// needs are those of a tool of one of the version's servers, or with no server those of its tool files.
// With no tool they are those of the server's prompts and resources.
func (l *Live) needs(server, name string) personal.Needs {
	credentials := l.version.Summary.Credentials
	if s, ok := l.version.Summary.Servers[server]; ok {
		credentials = s.Pinned.Narrow(s.Credentials, name)
	}
	return personal.OfUpload(credentials, l.host.options.Keeper, l.clientSecret)
}

// clientSecret gives the stored secret of an OAuth client, if it may go to the client's token address.
func (l *Live) clientSecret(ctx context.Context, client tool.OAuth) (string, error) {
	address, err := url.Parse(client.Token)
	if err != nil {
		return "", err
	}
	var stored map[string]Secret
	if l.version.Secrets != nil {
		if stored, err = l.version.Secrets(ctx); err != nil {
			return "", err
		}
	}
	name, port := client.ClientSecretName, cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	secret, ok := stored[name]
	if !ok || len(secret.Hosts) > 0 && len(guard.CommonHosts([]string{net.JoinHostPort(address.Hostname(), port)}, secret.Hosts)) == 0 {
		return "", tool.Errorf(tool.Unavailable, "the OAuth client's secret %s is not stored for %s. A manager can run: toolrack secrets set %[1]s --host %[2]s", name, address.Host)
	}
	return secret.Value, nil
}
