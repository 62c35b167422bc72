package server_test

import (
	"errors"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/server"
)

func TestSocket(t *testing.T) {
	me, err := user.Current()
	must(t, err)
	t.Setenv("SUDO_USER", "ann")
	for name, folder := range map[string]string{"in a folder": "s", "in a folder with a long path": strings.Repeat("long", 40)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), folder)
			store, socket := openStore(t, dir), filepath.Join(dir, "damper.sock")
			must(t, os.WriteFile(socket, nil, 0o600)) // as a crash leaves it
			if server.DialLocally(t.Context(), dir) != nil {
				t.Fatal("there is a client with no daemon")
			}
			stop, err := server.New(server.Options{Store: store}).ServeLocally()
			must(t, err)
			defer stop()
			stopOther, err := server.New(server.Options{Store: store}).ServeLocally()
			must(t, err)
			stopOther()
			for _, file := range []string{socket, socket + ".key"} {
				info, err := os.Stat(file)
				must(t, err)
				expect(t, file, info.Mode().Perm(), 0o600)
			}

			var who api.Identity
			client := server.DialLocally(t.Context(), dir)
			must(t, client.Get(t.Context(), "/whoami", &who))
			expect(t, "the caller", who, api.Identity{Name: me.Username + " (sudo by ann)", Role: api.Operator, Via: api.Locally})

			client.Token = "" // as for a confined script, which cannot read the folder
			if refusal, ok := errors.AsType[*api.Error](client.Get(t.Context(), "/whoami", &who)); !ok || refusal.Status != http.StatusUnauthorized {
				t.Errorf("without the key: %v", refusal)
			}
		})
	}
}
