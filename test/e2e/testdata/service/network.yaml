heat_template_version: wallaby
resources:
  net: {type: OS::Neutron::Net}
