package sandbox

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"
	"time"
)

// A credential is an application credential.
type credential struct {
	id, name, secret string
	description      any
	owner            account
	unrestricted     bool
	expires          time.Time
}

var credentialSchema = schema{
	"name":         {is: matching(`.*\S.*`), required: true},
	"description":  {is: nullable(shortText)},
	"secret":       {is: nullable(shortText)},
	"expires_at":   {is: nullable(shortText)},
	"unrestricted": {is: boolean},
	"roles":        {is: listOf[object](anObject)},
	"access_rules": {is: listOf[object](anObject)},
}

func (k *keystone) routeCredentials() {
	const path = " /v3/users/{user}/application_credentials"
	k.route("POST"+path, http.StatusCreated, k.createCredential)
	k.route("GET"+path, http.StatusOK, k.listCredentials)
	k.route("GET"+path+"/{id}", http.StatusOK, at(k.findCredential, func(_ *request, c *credential) (any, error) {
		return object{"application_credential": c.view()}, nil
	}))
	k.route("DELETE"+path+"/{id}", http.StatusNoContent, at(k.findCredential, func(_ *request, c *credential) (any, error) {
		k.credentials.remove(c.id)
		return nil, nil
	}))
}

func (k *keystone) createCredential(r *request) (any, error) {
	t := k.live(r.raw.Header.Get("X-Auth-Token"))
	if r.path("user") != r.user || t.project == "" || t.credential != nil && !t.credential.unrestricted {
		return nil, disallowed("identity:create_application_credential")
	}
	in, err := r.read("application_credential", credentialSchema, creating)
	if err != nil {
		return nil, err
	}
	c := &credential{
		id: stableID("credential", rand.Text()), name: in.str("name"), secret: cmp.Or(in.str("secret"), rand.Text()),
		description: in["description"], owner: t.account, unrestricted: in.flag("unrestricted"),
	}
	if at := in.str("expires_at"); at != "" {
		c.expires, err = time.Parse(isoTime, strings.TrimSuffix(at, "Z")+"Z")
		if err != nil || c.expires.Before(k.cloud.now) {
			return nil, badRequest("The 'expires_at' must be a time in the future.")
		}
	}
	if _, taken := k.credentials.find(func(o *credential) bool { return o.owner.user == t.user && o.name == c.name }); taken {
		return nil, conflict("Duplicate entry found with name %s.", c.name)
	}
	k.credentials.put(c.id, c)
	return object{"application_credential": c.view().with(object{"secret": c.secret})}, nil
}

func (k *keystone) listCredentials(r *request) (any, error) {
	if !r.admin && r.path("user") != r.user {
		return nil, disallowed("identity:list_application_credentials")
	}
	views := []object{}
	for _, c := range k.credentials.all() {
		if c.owner.caller().user == r.path("user") && r.wants("name", c.name) {
			views = append(views, c.view())
		}
	}
	return object{"application_credentials": views, "links": object{"next": nil, "previous": nil}}, nil
}

func (k *keystone) findCredential(r *request, id string) (*credential, error) {
	c, ok := k.credentials.get(id)
	if !ok || !r.admin && c.owner.caller().user != r.user {
		return nil, notFound("Could not find Application Credential: %s.", id)
	}
	return c, nil
}

// redeem finds the credential that a login presents: by ID, or by name and user.
func (k *keystone) redeem(proof object) (*credential, error) {
	c, ok := k.credentials.find(func(c *credential) bool {
		return c.id == proof.id() || c.name == proof.str("name") && refersTo(proof.child("user"), "user", c.owner.user)
	})
	switch {
	case !ok && proof.id() != "":
		return nil, notFound("Could not find Application Credential: %s.", proof.id())
	case !ok || c.secret != proof.str("secret") || !c.expires.IsZero() && c.expires.Before(k.cloud.now):
		return nil, errUnauthorized
	}
	return c, nil
}

func (c *credential) view() object {
	return object{
		"id": c.id, "name": c.name, "description": c.description, "unrestricted": c.unrestricted, "roles": c.owner.roles(),
		"user_id": c.owner.caller().user, "project_id": c.owner.caller().project, "expires_at": stamp(c.expires, microTime),
	}
}
