parameters:
  db_password: CANARY-password
  size: 2
  removed: "1"
