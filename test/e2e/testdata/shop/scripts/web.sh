#!/bin/sh
echo PASSWORD COOKIE >/etc/shop
NOTIFY
