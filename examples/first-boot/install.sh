#!/bin/sh
if apt-get update && apt-get install -y postgresql &&
  echo "ALTER USER postgres PASSWORD '$PASSWORD'" | runuser -u postgres psql; then
  $SIGNAL --data-binary '{"status": "SUCCESS"}'
else
  $SIGNAL --data-binary '{"status": "FAILURE", "reason": "PostgreSQL did not install"}'
fi
