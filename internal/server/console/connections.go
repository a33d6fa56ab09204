package console

import (
	"encoding/json"
	"net/http"

	"github.com/toolrack/toolrack/internal/team/connections"
	"github.com/toolrack/toolrack/tool"
)

// connectCookie ties a sign-in at a provider to the browser that began it.
const connectCookie = "toolrack-connect"

func (c *console) connectionsPage(w http.ResponseWriter, r *http.Request) error {
	list, err := c.Connections.List(r.Context())
	if err != nil {
		return err
	}
	return show(w, r, "connections", view{"Title": "Connections", "Connections": list})
}

func (c *console) connectionPage(w http.ResponseWriter, r *http.Request) error {
	id, query := r.PathValue("id"), r.URL.Query()
	if query.Has("for") {
		if err := connections.CheckLink(r.Context(), id, query.Get("for")); err != nil {
			return err
		}
	}
	return c.showConnection(w, r, http.StatusOK, id, view{"Done": query.Has("done")})
}

func (c *console) showConnection(w http.ResponseWriter, r *http.Request, status int, id string, v view) error {
	connection, err := c.Connections.Get(r.Context(), id)
	if err != nil {
		return err
	}
	v["Title"], v["Connection"] = connection.Name, connection
	if len(connection.Toolsets) > 0 && connection.Authorize+connection.Server != "" {
		// The page still opens when a server is down, so that its connection can be removed.
		if provider, err := c.Connections.Provider(r.Context(), id); err != nil {
			v["Problem"] = tool.AsError(err).Message
		} else {
			v["Provider"] = provider
		}
	}
	return respond(w, r, status, "connection", v)
}

func (c *console) pasteValue(w http.ResponseWriter, r *http.Request) error {
	return goTo(w, r.URL.Path+"?done", c.Connections.Paste(r.Context(), r.PathValue("id"), field(r, "value")))
}

func (c *console) removeConnection(w http.ResponseWriter, r *http.Request) error {
	chosen := func(connection connections.Connection) bool { return connection.ID == r.PathValue("id") }
	return goTo(w, connections.PagePath, c.Connections.Remove(r.Context(), chosen))
}

func (c *console) leaveToConnect(w http.ResponseWriter, r *http.Request) error {
	address, key, err := c.Connections.Begin(r.Context(), r.PathValue("id"), word(r, "shown"), c.Base(r))
	if err != nil {
		return err
	}
	return goTo(w, address, c.remember(w, r, connectCookie, key, connections.AttemptLifetime))
}

func (c *console) returnConnected(w http.ResponseWriter, r *http.Request) error {
	id, err := c.Connections.Finish(r.Context(), r.URL.Query(), c.recall(r, connectCookie))
	if id == "" {
		return err
	}
	c.forget(w, r, connectCookie)
	if err != nil {
		failure := tool.AsError(err)
		return c.showConnection(w, r, statusOf(failure.Code), id, view{"Problem": failure.Message})
	}
	http.Redirect(w, r, connections.PagePath+"/"+id+"?done", http.StatusSeeOther)
	return nil
}

// clientDocument is read by the providers of remote servers, who are not signed in.
func (c *console) clientDocument(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(connections.ClientDocument(c.Base(r)))
}
