package console

import (
	"context"
	"net/http"

	"github.com/toolrack/toolrack/tool"
)

// addRecordings is for managers, since recordings hold everyone's calls.
func (c *console) addRecordings(ctx context.Context, toolset string, v view) (err error) {
	if tool.CallerFrom(ctx).Role.AtLeast(tool.RoleManager) {
		v["Recordings"], err = c.Registry.Recordings(ctx, toolset)
	}
	return err
}

func (c *console) switchRecording(w http.ResponseWriter, r *http.Request) error {
	_, err := c.Registry.SetRecording(r.Context(), r.PathValue("name"), word(r, "on") == "true")
	return goTo(w, destination(word(r, "next")), err)
}

// replay is not part of the version's page, since it can take a minute.
func (c *console) replay(w http.ResponseWriter, r *http.Request) error {
	name, number, err := versionIn(r)
	if err != nil {
		return err
	}
	report, err := c.Registry.Replay(r.Context(), name, number)
	if err != nil {
		return err
	}
	return show(w, r, "replayed", view{"Replay": report})
}
