//go:build lab

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// tool builds the fleet. Each call returns once the cloud has done all of it.
type tool interface {
	fmt.Stringer
	create(size int) (cost, error)
	// look compares the cloud with what is wanted. It has nothing to change.
	look() (cost, error)
	changeRule() (cost, error)
	repair() (cost, error)
	destroy() (cost, error)
}

const otherSource = "198.51.100.0/24"

// attempt puts what a program printed into its error.
func (s *site) attempt(program string, args ...string) (cost, error) {
	out, spent, err := s.try(program, args...)
	if err != nil {
		err = fmt.Errorf("%w: %s", err, out[max(0, len(out)-2000):])
	}
	return spent, err
}

type damper struct {
	*site
	size int
}

func (*damper) String() string { return "Damper" }

func (d *damper) on(args ...string) (cost, error) {
	return d.attempt(d.binary, append(args, "--stack", "fleet", "-t", "fleet.yaml", "--parameter", fmt.Sprint("size=", d.size))...)
}

func (d *damper) create(size int) (cost, error) { d.size = size; return d.repair() }
func (d *damper) look() (cost, error)           { return d.on("plan", "--exit-code") }
func (d *damper) repair() (cost, error)         { return d.on("apply", "--yes") }

func (d *damper) changeRule() (cost, error) {
	return d.on("apply", "--yes", "--parameter", "ssh_from="+otherSource)
}

func (d *damper) destroy() (cost, error) {
	return d.attempt(d.binary, "destroy", "--yes", "--stack", "fleet")
}

type tofu struct {
	*site
	size int
}

// newTofu has OpenTofu take its provider from PATH, so that it downloads nothing.
func newTofu(s *site) *tofu {
	provider, err := exec.LookPath("terraform-provider-openstack")
	s.must(err)
	s.write("tofurc", fmt.Sprintf("provider_installation {\n dev_overrides {\n \"terraform-provider-openstack/openstack\" = %q\n }\n}\n", filepath.Dir(provider)))
	s.env = append(s.env, "TF_CLI_CONFIG_FILE="+filepath.Join(s.work, "tofurc"))
	return &tofu{site: s}
}

func (*tofu) String() string { return "OpenTofu" }

func (t *tofu) on(args ...string) (cost, error) {
	return t.attempt("tofu", append(args, "-no-color", "-var", fmt.Sprint("size=", t.size))...)
}

func (t *tofu) create(size int) (cost, error) { t.size = size; return t.repair() }
func (t *tofu) look() (cost, error)           { return t.on("plan", "-detailed-exitcode") }
func (t *tofu) repair() (cost, error)         { return t.on("apply", "-auto-approve") }
func (t *tofu) destroy() (cost, error)        { return t.on("destroy", "-auto-approve") }

func (t *tofu) changeRule() (cost, error) {
	return t.on("apply", "-auto-approve", "-var", "ssh_from="+otherSource)
}

type heat struct{ *lab }

func (heat) String() string { return "Heat" }

func (h heat) create(size int) (cost, error) {
	return h.on("create", "-t", "fleet.yaml", "--parameter", fmt.Sprint("size=", size))
}

func (h heat) look() (cost, error)    { return h.on("update", "--existing", "--converge") }
func (h heat) destroy() (cost, error) { return h.on("delete", "--yes") }

func (h heat) changeRule() (cost, error) {
	return h.on("update", "--existing", "--parameter", "ssh_from="+otherSource)
}

// repair begins with a check, which marks what is gone as failed.
func (h heat) repair() (cost, error) {
	_, _ = h.on("check")
	return h.look()
}

// on asks Heat itself when it is done, since the client's --wait asks only every five seconds.
// The cost has the CPU time of the client and the services, and the memory of the services.
func (h heat) on(action string, args ...string) (cost, error) {
	before, began := h.services(), time.Now()
	spent, err := h.attempt(os.Getenv("LAB"), slices.Concat([]string{"run", "env", "OS_CLOUD=" + labCloud, "openstack", "stack", action, "fleet"}, args)...)
	h.await("Heat is done", 500*time.Millisecond, func() bool {
		stacks := h.List("orchestration/stacks?name=fleet")
		if len(stacks) == 0 {
			return true
		}
		status := fmt.Sprint(stacks[0]["stack_status"])
		if strings.HasSuffix(status, "_FAILED") {
			err = fmt.Errorf("%s: %s", status, stacks[0]["stack_status_reason"])
		}
		return err != nil || status == strings.ToUpper(action)+"_COMPLETE"
	})
	after := h.services()
	return cost{seconds: time.Since(began).Seconds(), cpu: spent.cpu + after.cpu - before.cpu, mebibytes: after.mebibytes}, err
}

// services counts the memory that processes share only once.
func (h heat) services() (sum cost) {
	all, err := procfs.AllProcs()
	h.must(err)
	for _, process := range all {
		if name, _ := process.Comm(); name == "heat-api" || name == "heat-engine" {
			memory, err := process.ProcSMapsRollup()
			h.must(err)
			sum.cpu, sum.mebibytes = sum.cpu+h.usageOf(process.PID).cpu, sum.mebibytes+float64(memory.Pss)/mebibyte
		}
	}
	return sum
}
