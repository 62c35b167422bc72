package sandbox

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Key pairs belong to a user, not to a project, and are known by name.
func (n *nova) routeKeyPairs() {
	const path = "/v2.1/os-keypairs"
	n.route("POST "+path, http.StatusCreated, n.createKeyPair)
	n.route("GET "+path, http.StatusOK, func(r *request) (any, error) {
		user, err := keyOwner(r, r.query.Get("user_id"))
		return object{"keypairs": each(n.keyPairs.where("user_id", user), func(key object) object {
			return object{"keypair": key.pick("name", "type", "public_key", "fingerprint")}
		})}, err
	})
	n.route("GET "+path+"/{id}", http.StatusOK, at(n.findKeyPair, func(_ *request, key object) (any, error) {
		return object{"keypair": key.omit("id")}, nil
	}))
	n.route("DELETE "+path+"/{id}", http.StatusNoContent, at(n.findKeyPair, func(r *request, key object) (any, error) {
		if r.version < 2 {
			r.status = http.StatusAccepted
		}
		n.keyPairs.remove(key.id())
		return nil, nil
	}))
}

func keyOwner(r *request, asked string) (string, error) {
	if asked != "" && asked != r.user && !r.admin {
		return "", disallowed("os_compute_api:os-keypairs")
	}
	return cmp.Or(asked, r.user), nil
}

func (n *nova) findKeyPair(r *request, name string) (object, error) {
	user, err := keyOwner(r, r.query.Get("user_id"))
	if err != nil {
		return nil, err
	}
	if key := n.keyPairs.get(user + "/" + name); key != nil {
		return key, nil
	}
	return nil, notFound("Keypair %s not found for user %s", name, user)
}

func (n *nova) createKeyPair(r *request) (any, error) {
	name := `[a-zA-Z0-9_ -]+`
	if r.version >= 92 {
		name = `[a-zA-Z0-9_ @.-]+`
	}
	in, err := r.read("keypair", schema{
		"name":       {is: matching(name), required: true},
		"public_key": {is: text(65535), required: r.version >= 92},
		"type":       {is: oneOf("ssh", "x509"), def: "ssh", since: 2},
		"user_id":    {is: shortText, since: 10},
	}, creating)
	if err != nil {
		return nil, err
	}
	user, err := keyOwner(r, in.str("user_id"))
	if err != nil {
		return nil, err
	}
	secret := object{}
	if !in.has("public_key") {
		in["public_key"], secret["private_key"] = generateKey()
	}
	key, err := n.addKeyPair(user, in)
	if r.version < 2 {
		r.status = http.StatusOK
	}
	return object{"keypair": key.omit("id", "created_at").with(secret)}, err
}

func generateKey() (public, private string) {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	line := ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(&key.PublicKey)))
	return strings.TrimSpace(string(line)) + " Generated-by-Nova",
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}

// fingerprintOf is empty if the text is not a key of that type.
func fingerprintOf(kind string, text []byte) string {
	if block, _ := pem.Decode(text); kind == "x509" && block != nil && block.Type == "CERTIFICATE" {
		return strings.ReplaceAll(fmt.Sprintf("% x", sha1.Sum(block.Bytes)), " ", ":")
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(text); kind == "ssh" && err == nil {
		return ssh.FingerprintLegacyMD5(public)
	}
	return ""
}

func (n *nova) addKeyPair(user string, in object) (object, error) {
	fingerprint := fingerprintOf(in.str("type"), []byte(in.str("public_key")))
	if fingerprint == "" {
		return nil, badRequest("Keypair data is invalid: failed to generate fingerprint")
	}
	id := user + "/" + in.str("name")
	if n.keyPairs.get(id) != nil {
		return nil, conflict("Key pair '%s' already exists.", in["name"])
	}
	return n.keyPairs.put(in.with(object{
		"id": id, "user_id": user, "fingerprint": fingerprint, "created_at": n.cloud.now.Format(microTime),
	})), nil
}
