package chat

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/toolrack/toolrack/internal/assistant/llm"
)

// explain says why a model did not answer, and who can mend it, to a person who does not know its provider.
func explain(err error) string {
	const tell = " Tell whoever runs this server."
	failure, answered := errors.AsType[*llm.Error](err)
	_, unreached := errors.AsType[*url.Error](err)
	switch {
	case unreached:
		return "The model could not be reached. Try again, and if that fails too, tell whoever runs this server."
	case !answered:
		return "The answer broke off before it was finished. Try again."
	case failure.TooLong():
		return "This is more than the model can read at once. Shorten the message, or start a new conversation."
	case failure.Status == http.StatusUnauthorized, failure.Status == http.StatusForbidden:
		return "The model's provider did not accept this server's key." + tell
	case failure.Status == http.StatusPaymentRequired:
		return "The account with the model's provider has no credit left." + tell
	case failure.Status == http.StatusNotFound:
		return "The provider does not know the model that this server asks for." + tell
	case failure.Status == http.StatusTooManyRequests:
		return "The model's provider is taking no more requests from this server for now. Wait a little, and try again."
	case failure.Status >= 500, failure.Status == http.StatusRequestTimeout:
		return "The model's provider is busy or having trouble. Wait a little, and try again."
	}
	return "The model's provider refused the request. Try again, and if that fails too, tell whoever runs this server."
}
