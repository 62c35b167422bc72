package sandbox

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	tokensPath = "/identity/v3/auth/tokens"
	tokenLife  = time.Hour
	region     = "RegionOne"
	password   = "sandbox"
)

var errUnauthorized = refuse(http.StatusUnauthorized, "", "The request you have made requires authentication.")

// An account is a user's role in a project, under the name that clouds.yaml gives it.
type account struct{ cloud, user, project string }

var (
	member   = account{"sandbox", "demo", "demo"}
	neighbor = account{"sandbox-other", "demo", "other"}
	operator = account{"sandbox-admin", "admin", "admin"}
	accounts = []account{member, neighbor, operator}
)

func (a account) caller() caller {
	return caller{user: stableID("user", a.user), project: stableID("project", a.project), admin: a == operator}
}

// stableID gives an ID in Keystone's form that is the same in every sandbox.
func stableID(kind, name string) string {
	id := uuid.NewSHA1(uuid.NameSpaceURL, []byte(kind+"/"+name))
	return hex.EncodeToString(id[:])
}

// CloudsYAML returns a clouds.yaml for a sandbox that is served at baseURL. It names three clouds:
// sandbox and sandbox-other, one user in two projects, and sandbox-admin.
func CloudsYAML(baseURL string) []byte {
	out := []byte("clouds:\n")
	for _, a := range accounts {
		out = fmt.Appendf(out, `  %s:
    auth:
      auth_url: %s/identity/v3
      username: %s
      password: %s
      project_name: %s
      user_domain_id: default
      project_domain_id: default
    region_name: %s
`, a.cloud, strings.TrimSuffix(baseURL, "/"), a.user, password, a.project, region)
	}
	return out
}

type token struct {
	account
	caller          caller // zero project when unscoped
	method          string
	credential      *credential
	issued, expires time.Time
}

type keystone struct {
	*service
	tokens      map[string]*token
	credentials table[*credential]
}

func newKeystone(c *Cloud) *keystone {
	k := &keystone{tokens: map[string]*token{}, service: c.serve(&service{
		kind: "identity", name: "keystone", prefix: "/identity", endpoint: "/v3",
		wording: jsonSchemaWording, explain: explainIdentity,
	})}
	version := func(root string) object {
		return object{"id": "v3.14", "status": "stable", "links": selfLinks(root + "/v3/")}
	}
	k.discovery("", http.StatusMultipleChoices, func(root string) object {
		return object{"versions": object{"values": []object{version(root)}}}
	})
	k.discovery("/v3", http.StatusOK, func(root string) object { return object{"version": version(root)} })
	k.public("POST /v3/auth/tokens", http.StatusCreated, k.login)
	k.route("GET /v3/auth/tokens", http.StatusOK, k.validate)
	k.route("DELETE /v3/auth/tokens", http.StatusNoContent, k.revoke)
	k.route("GET /v3/auth/catalog", http.StatusOK, func(r *request) (any, error) {
		return object{"catalog": k.catalog(r, r.project)}, nil
	})
	k.routeProjects()
	k.routeUsers()
	k.routeCredentials()
	return k
}

func explainIdentity(f *refusal) any {
	return object{"error": object{"code": f.status, "title": http.StatusText(f.status), "message": f.message}}
}

// live returns the token with that secret, or nil if it is unknown or has ended.
func (k *keystone) live(secret string) *token {
	t := k.tokens[secret]
	if t == nil || !k.cloud.now.Before(t.expires) || t.credential != nil && !k.credentials.has(t.credential.id) {
		delete(k.tokens, secret)
		return nil
	}
	return t
}

func (k *keystone) authenticate(r *request) error {
	t := k.live(r.raw.Header.Get("X-Auth-Token"))
	if t == nil || t.caller.project == "" && r.service != k.service {
		return errUnauthorized
	}
	r.caller = t.caller
	return nil
}

func (k *keystone) login(r *request) (any, error) {
	body, err := r.json()
	if err != nil {
		return nil, err
	}
	t, err := k.identify(body.child("auth").child("identity"))
	if err != nil {
		return nil, err
	}
	if err := t.scope(body.child("auth").child("scope")); err != nil {
		return nil, err
	}
	secret := rand.Text()
	k.tokens[secret] = t
	r.reply.Set("X-Subject-Token", secret)
	return k.view(r, t), nil
}

// identify returns a token for the user who proves to be there, as yet without a scope.
func (k *keystone) identify(identity object) (*token, error) {
	methods, _ := identity["methods"].([]any)
	if len(methods) == 0 {
		return nil, badRequest(k.wording.missing, "methods")
	}
	t := &token{method: fmt.Sprint(methods[0]), issued: k.cloud.now, expires: k.cloud.now.Add(tokenLife)}
	proof := identity.child(t.method)
	switch t.method {
	case "password":
		user := proof.child("user")
		i := slices.IndexFunc(accounts, func(a account) bool { return refersTo(user, "user", a.user) })
		if i >= 0 && user.str("password") == password {
			t.user = accounts[i].user
		}
	case "token":
		parent := k.live(proof.id())
		if parent == nil {
			return nil, notFound("Failed to validate token")
		}
		t.user, t.credential, t.expires = parent.user, parent.credential, parent.expires
	case "application_credential":
		var err error
		if t.credential, err = k.redeem(proof); err != nil {
			return nil, err
		}
		t.user = t.credential.owner.user
	}
	if t.user == "" {
		return nil, errUnauthorized
	}
	return t, nil
}

func (t *token) scope(scope object) error {
	switch {
	case t.credential != nil && scope != nil:
		return refuse(http.StatusUnauthorized, "", "Application credentials cannot request a scope.")
	case t.credential != nil:
		t.account = t.credential.owner
	case scope == nil:
		t.caller = caller{user: stableID("user", t.user)}
		return nil
	default:
		i := slices.IndexFunc(accounts, func(a account) bool {
			return a.user == t.user && refersTo(scope.child("project"), "project", a.project)
		})
		if i < 0 {
			return errUnauthorized
		}
		t.account = accounts[i]
	}
	t.caller = t.account.caller()
	return nil
}

// refersTo tells whether ref means the named user or project: by ID, or by name and domain.
func refersTo(ref object, kind, name string) bool {
	if ref.id() != "" {
		return ref.id() == stableID(kind, name)
	}
	domain := ref.child("domain")
	return ref.str("name") == name && (domain.id() == "default" || strings.EqualFold(domain.str("name"), "default"))
}

func (k *keystone) subject(r *request) (string, error) {
	secret := r.raw.Header.Get("X-Subject-Token")
	switch t := k.live(secret); {
	case t == nil:
		return "", notFound("Failed to validate token")
	case !r.admin && t.caller.user != r.user:
		return "", disallowed("identity:validate_token")
	}
	return secret, nil
}

func (k *keystone) validate(r *request) (any, error) {
	secret, err := k.subject(r)
	if err != nil {
		return nil, err
	}
	r.reply.Set("X-Subject-Token", secret)
	return k.view(r, k.tokens[secret]), nil
}

func (k *keystone) revoke(r *request) (any, error) {
	secret, err := k.subject(r)
	delete(k.tokens, secret)
	return nil, err
}

func (k *keystone) view(r *request, t *token) object {
	domain := object{"id": "default", "name": "Default"}
	view := object{
		"methods":   []string{t.method},
		"user":      object{"id": t.caller.user, "name": t.user, "domain": domain},
		"issued_at": t.issued.Format(microTime) + "Z", "expires_at": t.expires.Format(microTime) + "Z",
	}
	if t.project != "" {
		view["project"] = object{"id": t.caller.project, "name": t.project, "domain": domain}
		view["roles"] = t.roles()
		view["catalog"] = k.catalog(r, t.caller.project)
	}
	return object{"token": view}
}

func (a account) roles() []object {
	names := []string{"reader", "member"}
	if a == operator {
		names = append(names, "admin")
	}
	return each(names, func(name string) object { return object{"id": stableID("role", name), "name": name} })
}

func (k *keystone) catalog(r *request, project string) []object {
	return each(k.cloud.services, func(s *service) object {
		url := r.origin() + s.prefix + strings.ReplaceAll(s.endpoint, "{project}", project)
		endpoints := each([]string{"public", "internal", "admin"}, func(face string) object {
			return object{"id": stableID(face, s.kind), "interface": face, "region": region, "region_id": region, "url": url}
		})
		return object{"id": stableID("service", s.kind), "type": s.kind, "name": s.name, "endpoints": endpoints}
	})
}
