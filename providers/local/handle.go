package local

import (
	"context"
	"regexp"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// The values of signal_transport.
const (
	tokenSignal   = "TOKEN_SIGNAL"
	cfnSignal     = "CFN_SIGNAL"
	tempURLSignal = "TEMP_URL_SIGNAL"
	heatSignal    = "HEAT_SIGNAL"
	zaqarSignal   = "ZAQAR_SIGNAL"
	noSignal      = "NO_SIGNAL"
)

var handleKind = &providers.Kind{
	Type: "OS::Heat::WaitConditionHandle",
	Doc:  "A URL at which guests signal a wait condition.",
	Fields: []providers.Field{{
		Name: "signal_transport", Default: tokenSignal, Clean: plainTransport,
		Allowed: []string{tokenSignal, cfnSignal, tempURLSignal, heatSignal, zaqarSignal, noSignal},
		Doc:     "Which attributes are set. HEAT_SIGNAL and ZAQAR_SIGNAL are refused; with NO_SIGNAL nothing waits.",
	}},
	Attributes: []providers.Attribute{
		{Name: "curl_cli", Doc: "A curl command that signals success, or what --data-binary adds. For TOKEN_SIGNAL."},
		{Name: "endpoint", Doc: "The URL. For TOKEN_SIGNAL."},
		{Name: "token", Secret: true, Doc: "A value for X-Auth-Token; the URL alone is enough. For TOKEN_SIGNAL."},
		{Name: "signal", Doc: "JSON text with the URL as alarm_url. For CFN_SIGNAL and TEMP_URL_SIGNAL."},
	},
	AwaitsGuest: func(properties value.Value) bool { return plain(properties, "signal_transport") != noSignal },
	Token:       tokenIn,
}

var cfnHandleKind = &providers.Kind{
	Type:        "AWS::CloudFormation::WaitConditionHandle",
	Doc:         "A URL at which cfn-signal reaches a wait condition.",
	Reference:   "url",
	Attributes:  []providers.Attribute{{Name: "url", Doc: "The URL, which get_resource gives too."}},
	AwaitsGuest: func(value.Value) bool { return true },
	Token:       tokenIn,
}

var tokenInURL = regexp.MustCompile(regexp.QuoteMeta(guest.Prefix) + `([\w-]+)`)

func tokenIn(attributes value.Value) string {
	if match := tokenInURL.FindStringSubmatch(attributes.Key()); match != nil {
		return match[1]
	}
	return ""
}

func plainTransport(v value.Value) (value.Value, error) {
	if transport := v.Text(); transport == heatSignal || transport == zaqarSignal {
		return v, diag.Unsupportedf(diag.Pos{}, "%s is not supported: it gives the guest a Keystone user; use %s", transport, tokenSignal)
	}
	return v, nil
}

type handle struct {
	recorded
	hub *guest.Hub
}

func (d handle) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	role := state.HandleRole
	if plain(want.Properties, "signal_transport") == noSignal {
		role = state.IdleHandleRole
	}
	return openInbox(ctx, d.hub, want, role)
}

func (d handle) Read(ctx context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	inbox, err := inboxOf(ctx, d.hub, have)
	if err != nil {
		return providers.Object{}, err
	}
	url, token := d.hub.URL(inbox), value.String(inbox.Token).Secret()
	switch plain(have.Properties, "signal_transport") {
	case noSignal:
		return ready(map[string]any{"signal": "{}"}), nil
	case tokenSignal:
		curl := value.Concat(value.String("curl -i -X POST -H 'X-Auth-Token: "), token,
			value.String("' -H 'Content-Type: application/json' -H 'Accept: application/json' "), url)
		return ready(map[string]any{"curl_cli": curl, "endpoint": url, "token": token, "signal": "null"}), nil
	}
	return ready(map[string]any{"signal": value.Null.With("alarm_url", url).PythonJSON()}), nil
}

type cfnHandle struct {
	recorded
	hub *guest.Hub
}

func (d cfnHandle) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	return openInbox(ctx, d.hub, want, state.CfnHandleRole)
}

func (d cfnHandle) Read(ctx context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	inbox, err := inboxOf(ctx, d.hub, have)
	if err != nil {
		return providers.Object{}, err
	}
	return ready(map[string]any{"url": d.hub.URL(inbox)}), nil
}

func openInbox(ctx context.Context, hub *guest.Hub, want providers.Instance, role state.Role) (providers.Receipt, error) {
	_, err := hub.Open(ctx, want.Mark, role)
	return created(want, err)
}
