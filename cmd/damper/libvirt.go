package main

import (
	"cmp"
	"os"

	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/providers/libvirt"
	"github.com/damperhq/damper/source"
	"github.com/spf13/pflag"
)

// libvirtFlags are the operator's settings for KVM hosts.
type libvirtFlags struct{ libvirt.Options }

func (f *libvirtFlags) register(flags *pflag.FlagSet) {
	flags.Var((*libvirtURI)(&f.URI), "libvirt-uri", "host of libvirt resources that name none (default $LIBVIRT_DEFAULT_URI, or qemu:///system)")
	flags.StringArrayVar(&f.KnownHosts, "libvirt-known-hosts", nil, "a known_hosts file for qemu+ssh; may be repeated (default as for ssh)")
	flags.StringArrayVar(&f.ImageDirs, "libvirt-images", nil, "a folder from which volumes may be uploaded; may be repeated")
	flags.StringSliceVar(&f.Emulate, "libvirt-emulate", nil, "a host on which kvm domains are emulated, or all; may be repeated")
	flags.StringSliceVar(&f.LostHosts, "libvirt-lost-host", nil, "host name of a machine that is gone for good, with all that was on it; may be repeated")
}

// defaultURI is empty unless the operator has named a host.
func (f libvirtFlags) defaultURI() string { return cmp.Or(f.URI, os.Getenv("LIBVIRT_DEFAULT_URI")) }

func (f libvirtFlags) provider(limits permit.Limits) *libvirt.Provider {
	f.Limits, f.Download = limits, source.Downloader(limits.Downloads)
	return libvirt.New(f.Options)
}

type libvirtURI string

func (u *libvirtURI) String() string { return string(*u) }
func (u *libvirtURI) Type() string   { return "URI" }

func (u *libvirtURI) Set(text string) error {
	*u = libvirtURI(text)
	if text == "" {
		return nil
	}
	return libvirt.CheckURI(text)
}
