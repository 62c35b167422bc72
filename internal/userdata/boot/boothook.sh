#!/bin/sh
# Templates call the cfn tools under /opt/aws/bin.
if command -v cfn-create-aws-symlinks >/dev/null; then
  cfn-create-aws-symlinks
fi
exit 0
