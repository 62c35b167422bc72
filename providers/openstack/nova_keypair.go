package openstack

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var keyPairKind = &kind{
	Kind: providers.Kind{
		Type:       "OS::Nova::KeyPair",
		Doc:        "A public key for servers. Without public_key, Damper generates an RSA key, and the cloud never sees its private half.",
		Collection: keyPairs.name,
		Reference:  "name",
		Fields: []providers.Field{
			{Name: "name", Doc: "The key pair's name, which is unique to its user.", Required: true},
			{Name: "public_key", Doc: "The key to import."},
			{Name: "save_private_key", Type: providers.Boolean, Doc: "Whether to keep a generated private key, for the attribute.", Default: false},
			{Name: "type", Doc: "The kind of key.", Default: "ssh", Allowed: []string{"ssh", "x509"}},
			{Name: "user", Doc: "The user whose key it is. Only an administrator can name another.", Refers: users.name},
		},
		Attributes: []providers.Attribute{
			{Name: "name", Doc: "Its name."},
			{Name: "public_key", Doc: "The public key."},
			{Name: "private_key", Doc: "The generated private key if it was saved, and otherwise empty.", Secret: true},
			{Name: "show", Doc: "The key pair as Nova lists it."},
		},
		// The name is known at once, so a new key under the old name replaces no server.
		Derive: func(p, _ value.Value) (value.Value, error) {
			if p.IsUnknown() {
				return value.Map(), nil
			}
			return subset(p, "name"), nil
		},
		Links: func(p value.Value) providers.Links {
			return providers.Links{Claims: []string{"keypair:" + subset(p, "name", "user").Key()}}
		},
	},
	driver: func(s *session) providers.Driver { return keyPairDriver{session: s} },
}

const (
	generatedKeyBits = 2048 // as Nova's own
	certificateYears = 10
)

// keyPairDriver has no mark to go by. A key pair is ours because Reserve saw none of its name
// before it, and for as long as it holds our public key.
type keyPairDriver struct {
	*session
	neverUpdated
}

func (d keyPairDriver) Reserve(ctx context.Context, want providers.Instance) (value.Value, error) {
	p := want.Properties
	taken, err := exists(d.getKeyPair(ctx, want, text(p.Get("name"))))
	if taken {
		err = notOurs(fmt.Sprintf("there is a key pair named %s", p.Get("name")))
	}
	if err != nil || !p.Get("public_key").IsEmpty() {
		return value.Null, err
	}
	public, private, err := generateKey(text(p.Get("type")))
	if !p.Get("save_private_key").Bool() {
		private = ""
	}
	return value.Of(map[string]any{"public_key": public, "private_key": value.String(private).Secret()}), err
}

// generateKey returns a public key in the form of keyType, and its private key in PEM.
func generateKey(keyType string) (public, private string, err error) {
	key, err := rsa.GenerateKey(rand.Reader, generatedKeyBits)
	if err != nil {
		return "", "", err
	}
	private = string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	if keyType == "x509" {
		self := &x509.Certificate{
			Subject:   pkix.Name{CommonName: "Damper"},
			NotBefore: time.Now(), NotAfter: time.Now().AddDate(certificateYears, 0, 0),
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}
		certificate, err := x509.CreateCertificate(rand.Reader, self, self, &key.PublicKey, key)
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), private, err
	}
	sshKey, err := ssh.NewPublicKey(&key.PublicKey)
	if err != nil {
		return "", "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(sshKey))) + " Generated-by-Damper", private, nil
}

func publicKeyOf(i providers.Instance) value.Value {
	if given := i.Properties.Get("public_key"); !given.IsEmpty() {
		return given
	}
	return i.Private.Get("public_key")
}

func holdsKeyOf(keyPair value.Value, i providers.Instance) bool {
	return strings.TrimSpace(keyPair.Get("public_key").Text()) == strings.TrimSpace(text(publicKeyOf(i)))
}

// keyPairRequest returns a call about one key pair of the instance's user.
func keyPairRequest(method string, i providers.Instance, name string) request {
	r := keyPairs.request(method, name)
	if user := text(i.Properties.Get("user")); user != "" {
		r.query = url.Values{"user_id": {user}}
	}
	return r
}

func (d keyPairDriver) getKeyPair(ctx context.Context, i providers.Instance, name string) (value.Value, error) {
	keyPair, err := d.object(ctx, keyPairs, keyPairRequest(http.MethodGet, i, name))
	return keyPair, goneIf404(err)
}

func (d keyPairDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	p := want.Properties
	made, err := d.create(ctx, keyPairs, filled(map[string]any{"name": p.Get("name"), "public_key": publicKeyOf(want), "type": p.Get("type"), "user_id": p.Get("user")}))
	return providers.Receipt{ID: keyPairs.idOf(made)}, err
}

func (d keyPairDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	keyPair, err := d.getKeyPair(ctx, want, text(want.Properties.Get("name")))
	if err != nil || !holdsKeyOf(keyPair, want) {
		return nil, ignoreGone(err)
	}
	return []string{keyPairs.idOf(keyPair)}, nil
}

func (d keyPairDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	var keyPair value.Value
	var err error
	if have.Properties.Get("user").IsEmpty() {
		keyPair, err = d.read(ctx, keyPairs, have.ID, fresh)
	} else {
		keyPair, err = d.getKeyPair(ctx, have, have.ID)
	}
	if err != nil {
		return providers.Object{}, err
	}
	if have.Mark != "" && !holdsKeyOf(keyPair, have) {
		return providers.Object{}, gonef("the key pair %q now holds someone else's key", have.ID)
	}
	shown := subset(keyPair, "name", "type", "fingerprint").With("public_key", keyPair.Get("public_key").DerivedFrom(publicKeyOf(have)))
	private := value.String(text(have.Private.Get("private_key"))).Secret()
	object := providers.Object{Attributes: subset(shown, "name", "public_key").With("private_key", private).With("show", shown)}
	if have.Mark != "" && lacksPrivateKey(have) {
		object.Warning = "its private key was lost, so the attribute private_key is empty; a key pair of another name gets a new one"
	}
	return object, nil
}

func lacksPrivateKey(i providers.Instance) bool {
	return i.Properties.Get("public_key").IsEmpty() && i.Properties.Get("save_private_key").Bool() && text(i.Private.Get("private_key")) == ""
}

func (d keyPairDriver) Delete(ctx context.Context, have providers.Instance) error {
	_, err := d.Read(ctx, have, providers.Freshness{})
	if err == nil {
		_, err = d.call(ctx, keyPairRequest(http.MethodDelete, have, have.ID))
	}
	return ignoreGone(goneIf404(err))
}
