package console

import (
	"cmp"
	"encoding/base64"
	"html/template"

	"github.com/toolrack/toolrack/tool"
)

// An exhibit is a result's application data, or one of its attachments. One of its last three fields is set.
type exhibit struct {
	Name     string
	Data     *display
	Image    template.URL
	Download template.URL
}

// showResult lays out what a result has besides its value.
func showResult(result *tool.Result) (exhibits []exhibit) {
	if len(result.Data) > 0 {
		exhibits = append(exhibits, exhibit{Name: "Application data", Data: new(readable(result.Data))})
	}
	for _, file := range result.Attachments {
		e := exhibit{Name: cmp.Or(file.Name, file.MediaType)}
		if e.Image = imageAt("data:" + file.MediaType + ";base64," + base64.StdEncoding.EncodeToString(file.Data)); e.Image == "" {
			e.Download = downloadOf(file.Data)
		}
		exhibits = append(exhibits, e)
	}
	return exhibits
}

// downloadOf gives an address that a browser saves and does not open, whatever the content.
func downloadOf(content []byte) template.URL {
	return template.URL("data:application/octet-stream;base64," + base64.StdEncoding.EncodeToString(content))
}
