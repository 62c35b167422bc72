# The clouds of the Damper service, as for the openstack client. After a change: systemctl restart damper
#clouds:
#  prod:
#    auth_type: v3applicationcredential
#    auth:
#      auth_url: https://keystone.example.org:5000/v3
#      application_credential_id: ...
#      application_credential_secret: ...
#    region_name: RegionOne
