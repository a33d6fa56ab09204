package browser

import (
	"testing"
)

func TestADraftKeepsNoSecret(t *testing.T) {
	v := signedIn(t)
	v.open("/console/settings/secrets")
	v.fill("value", "a-long-secret-value")
	v.fill("name", "PAGER_KEY")
	v.reload()
	v.until(`document.querySelector('[name=name]').value === 'PAGER_KEY' && !JSON.stringify(sessionStorage).includes('secret-value')`)
	v.signOut()
	v.until(`sessionStorage.length === 0`)
}
