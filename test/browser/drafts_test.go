package browser

import "testing"

func TestDraftsDoNotPassToTheNextPerson(t *testing.T) {
	v := prepare(t)
	v.url = v.serve(nil)
	next := v.as("first", "caller")
	other := *v
	other.openTab()
	v.openTab()
	v.open(v.link)
	v.see("#welcome", "What would you like to know?")
	other.open("/console/chat")
	other.fill("text", "left in another tab")
	v.open("/console/tools/service_health")
	v.fill("arg.service", "left in the history")

	v.signOut()
	other.see("h1", "Sign in")
	other.until(`sessionStorage.length === 0`)
	v.fill("token", next.token+"\r")
	v.see("#welcome", "What would you like to know?")
	v.travel(-2)
	v.see(".who", "first")
	if typed := v.eval(`document.forms.try['arg.service'].value`); typed != "" {
		t.Errorf("Back gave the next person %q", typed)
	}
}

func TestADraftIsNotLeftFoldedAway(t *testing.T) {
	v := signedIn(t)
	v.push("notes", map[string]any{"files": map[string]string{"tools/note.js": "function execute() {}"}})
	v.open("/console/new/tool?name=notes")
	v.click("details:has([name=path]) summary")
	v.fill("path", "tools/more.js")
	v.reload()
	v.holds("path", "tools/more.js")
	v.see("[name=path]", "")
}
