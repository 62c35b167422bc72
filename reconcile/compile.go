package reconcile

import (
	"io/fs"
	"sync"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/sops"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/cloudify"
	"github.com/damperhq/damper/source/hot"
)

// suppliers give what a stack takes from outside its repository. All but secret may be nil.
type suppliers struct {
	fetch   func(url string) ([]byte, error)
	secret  func(name string) (value.Value, error)
	decrypt sops.Opener
}

// compile tells a blueprint from a Heat template by its content.
func (d *Desired) compile(fsys fs.FS, allowUnset bool, from suppliers) error {
	if data, err := fs.ReadFile(fsys, d.Inputs.Template); err == nil && cloudify.IsBlueprint(data) {
		return d.compileBlueprint(fsys, allowUnset, from)
	}
	program, err := hot.Compile(hot.Options{
		FS: fsys, Template: d.Inputs.Template, Environments: d.Inputs.Environments,
		Parameters: value.Value(d.Inputs.Parameters), AllowUnset: allowUnset, Fetch: from.fetch, Decrypt: from.decrypt,
	})
	if program != nil {
		d.program = program
	}
	return err
}

// compileBlueprint counts the secrets among the stack's inputs, so that a changed one is a change of its source, and not drift.
func (d *Desired) compileBlueprint(fsys fs.FS, allowUnset bool, from suppliers) error {
	secrets := newKeyring(from.secret)
	for name, stored := range d.Inputs.Secrets { // those of the last good revision
		secrets.known[name] = answer[value.Value]{value: value.Value(stored)}
	}
	program, err := cloudify.Compile(cloudify.Options{
		FS: fsys, Template: d.Inputs.Template, InputsFiles: d.Inputs.Environments,
		Inputs: value.Value(d.Inputs.Parameters), AllowUnset: allowUnset, Fetch: from.fetch, Secret: secrets.get, Decrypt: from.decrypt,
	})
	if d.program = program; d.Inputs.Secrets != nil {
		return err
	}
	d.Inputs.Secrets = map[string]value.Stored{}
	for name, secret := range secrets.known {
		if secret.err == nil { // an expansion reports a missing one that it needs
			d.Inputs.Secrets[name] = value.Stored(secret.value)
		}
	}
	return err
}

// keyring reads each secret once, so that it means one thing throughout a pass.
type keyring struct {
	read  func(name string) (value.Value, error)
	mutex sync.Mutex
	known map[string]answer[value.Value]
}

func newKeyring(read func(string) (value.Value, error)) *keyring {
	return &keyring{read: read, known: map[string]answer[value.Value]{}}
}

func (k *keyring) get(name string) (value.Value, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return remember(k.known, name, func() (value.Value, error) { return k.read(name) })
}

// secret reads one that the repository may use. The limit also holds where no secret is read, so that a review tells of it.
func (r *Reconciler) secret(name string) (value.Value, error) {
	switch err := r.Limits.Secret(name); {
	case err != nil:
		return value.Null, err
	case r.Secret == nil:
		return unreadSecret(name), nil
	}
	return r.Secret(name)
}

// unreadSecret stands for a secret where none may be read. It is the same for the same name.
func unreadSecret(name string) value.Value {
	return value.Unknown("").Following(value.String(name)).Secret()
}

// readSecrets sets the parameters that damper.yaml takes from the operator's secrets.
func (d *Desired) readSecrets(wanted []source.SecretParameter, read func(string) (value.Value, error)) error {
	var faults diag.List
	parameters, secrets := value.Value(d.Inputs.Parameters), newKeyring(read)
	for _, each := range wanted {
		secret, err := secrets.get(each.Secret)
		if faults.AddAt(each.Pos, "", err); err != nil {
			secret = unreadSecret(each.Secret)
		}
		parameters = parameters.Merge(value.Map(value.Entry{Key: each.Parameter, Value: secret.At(each.Pos), Pos: each.Pos}))
	}
	d.Inputs.Parameters = value.Stored(parameters)
	return faults.Err()
}
