package console

import (
	"net/http"

	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/tool"
)

func (c *console) serversPage(w http.ResponseWriter, r *http.Request) error {
	uploaded, err := c.Registry.Servers(r.Context())
	if err != nil {
		return err
	}
	var all []registry.Server
	if tool.CallerFrom(r.Context()).Tenant == tool.DefaultTenant && c.Project.Servers != nil {
		for _, health := range c.Project.Servers() {
			all = append(all, registry.Server{Health: health})
		}
	}
	return show(w, r, "servers", view{"Title": "Servers", "Servers": append(all, uploaded...)})
}
