package script_test

import (
	"fmt"
	"testing"

	"github.com/damperhq/damper/internal/remote/remotetest"
	"github.com/damperhq/damper/providers/script"
)

func TestScriptsKeepToAllowedHostsAndKeys(t *testing.T) {
	r, server := newRig(t), remotetest.Start(t)
	allow := func(hosts, keys []string) {
		r.start(func(o *script.Options) {
			o.KnownHosts, o.Limits.SSHHosts, o.Limits.SSHKeys = []string{server.KnownHosts}, hosts, keys
		})
	}
	operation := func(implementation, inputs string) string {
		return "tosca_definitions_version: cloudify_dsl_1_3\nimports: [cloudify/types/types.yaml, 'plugin:cloudify-fabric-plugin', 'plugin:cloudify-utilities-plugin']\nnode_templates:\n" +
			node("a", fmt.Sprintf("create: {implementation: %s, max_retries: 0, inputs: {%s}}", implementation, inputs))
	}
	fabric := operation("fabric.fabric_plugin.tasks.run_commands",
		fmt.Sprintf("commands: ['true'], fabric_env: {host_string: '%s@%s', key_filename: '%s'}", remotetest.User, server.Address(), server.KeyFile))
	terminal := operation("terminal.cloudify_terminal.tasks.run",
		fmt.Sprintf("calls: [action: show], terminal_auth: {user: u, password: secret, ip: '%s', port: %d}", server.Host, server.Port))
	none, host := []string{}, []string{server.Host}

	allow(none, nil)
	_ = r.fails(fabric, "--allow-ssh-host")
	_ = r.fails(terminal, "--allow-ssh-host")
	allow(host, none)
	_ = r.fails(fabric, "--allow-ssh-key")
	if records, _ := r.store.Records(t.Context(), r.Name); len(records) > 0 {
		t.Errorf("%d records were written", len(records))
	}

	allow(none, nil)
	r.script("boot.sh", "ctx instance runtime-properties ip "+server.Host)
	r.secrets["token"] = "a token"
	_ = r.fails(overSSH(server, remotetest.Password), "--allow-ssh-host")
	if ran := server.Commands(); len(ran) > 0 {
		t.Errorf("the host ran %q", ran)
	}

	allow(host, []string{server.KeyFile})
	if r.Apply(fabric); len(server.Commands()) == 0 {
		t.Error("nothing ran on the listed host")
	}
}
