package browser

import (
	"testing"

	"github.com/chromedp/chromedp"
)

func TestADraftKeepsNoSecret(t *testing.T) {
	v := signedIn(t)
	v.open("/console/settings/secrets")
	v.fill("value", "a-long-secret-value")
	v.fill("name", "PAGER_KEY")
	v.do(chromedp.Reload())
	v.until(`document.querySelector('[name=name]').value === 'PAGER_KEY' && !JSON.stringify(sessionStorage).includes('secret-value')`)
	v.click(".who")
	v.click("#account button")
	v.see("h1", "Sign in")
	v.until(`sessionStorage.length === 0`)
}
