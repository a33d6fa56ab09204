package hostapi

import (
	"bytes"
	"encoding/json"
)

// concealStored takes secrets out of what a collection, a database or a service has answered.
func (s *Scope) concealStored(answer []byte) json.RawMessage {
	concealed := s.guard.Conceal(answer)
	if !bytes.Equal(concealed, answer) {
		s.session.alteredStored.Store(true)
	}
	return concealed
}

// checkStored keeps a worker that was given such an answer from writing it back, which would lose the value for good.
func (s *Scope) checkStored(request []byte, where string) error {
	if !s.session.alteredStored.Load() {
		return nil
	}
	return s.guard.CheckUnaltered(request, where)
}
