package reconcile

import (
	"errors"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

// scrubbed is an error whose message has had secrets masked. Services echo requests in their errors.
type scrubbed struct {
	message string
	cause   error
}

func (s *scrubbed) Error() string        { return s.message }
func (s *scrubbed) Is(target error) bool { return errors.Is(s.cause, target) }

func scrub(err error, records ...*state.Record) error {
	if err == nil {
		return nil
	}
	return &scrubbed{message: scrubText(err.Error(), records...), cause: err}
}

func scrubText(text string, records ...*state.Record) string {
	var values []value.Value
	for _, record := range records {
		if record != nil {
			values = append(values, record.Properties, record.Attributes, record.Private)
		}
	}
	return value.Scrub(text, values...)
}
