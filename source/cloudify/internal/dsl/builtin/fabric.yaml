# Stands in for cloudify-fabric-plugin, which has tasks and no types.
plugins:
  fabric: {executor: central_deployment_agent}
