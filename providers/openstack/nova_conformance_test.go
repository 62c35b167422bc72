package openstack

func computeCases() []conformanceCase { return nil }
