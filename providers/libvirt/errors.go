package libvirt

import (
	"errors"
	"fmt"
	"slices"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/damperhq/damper/providers"
)

// hasCode reports whether libvirt answered with one of the codes.
func hasCode(err error, codes ...virt.ErrorNumber) bool {
	answer, ok := errors.AsType[virt.Error](err)
	return ok && slices.Contains(codes, virt.ErrorNumber(answer.Code))
}

// isMissing reports whether libvirt said that there is no such object.
func isMissing(err error) bool {
	return hasCode(err, virt.ErrNoDomain, virt.ErrNoNetwork, virt.ErrNoStoragePool, virt.ErrNoStorageVol)
}

// orGone is for the error of a call that asked for the very object of a record.
func orGone(err error) error {
	if isMissing(err) {
		return classified{err, providers.ErrGone}
	}
	return err
}

func ignoreGone(err error) error {
	if isMissing(err) || errors.Is(err, providers.ErrGone) {
		return nil
	}
	return err
}

// refuse marks an error after which Create is sure to have made nothing.
func refuse(err error) error {
	if err == nil {
		return nil
	}
	return classified{err, providers.ErrRefused}
}

// orRefused is for the error of the call that makes an object: an answer is a refusal, and silence is not.
func orRefused(err error) error {
	if _, answered := errors.AsType[virt.Error](err); answered {
		return refuse(err)
	}
	return err
}

// errTaken refuses a name that someone else's object has.
func errTaken(noun, name string) error {
	return refuse(fmt.Errorf("the host has a %s named %s that this resource did not make; choose another name, or use that one with external_id", noun, name))
}

// classified is an error that also counts as one of the contract's, in its own words.
type classified struct {
	error
	class error
}

func (c classified) Unwrap() []error { return []error{c.error, c.class} }
