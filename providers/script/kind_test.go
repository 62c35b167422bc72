package script

import (
	"testing"

	"github.com/damperhq/damper/internal/value"
)

func TestAPasswordIsSecretWhateverYAMLTakesItFor(t *testing.T) {
	for _, password := range []any{"hunter2", 12345, 1234.5} {
		hidden := hideCredentials(value.Of(map[string]any{"inputs": map[string]any{"fabric_env": map[string]any{"password": password}}}))
		if !hidden.Get("inputs").Get("fabric_env").Get("password").IsSecret() {
			t.Errorf("%v shows in %s", password, hidden)
		}
	}
}
