#!/bin/sh
echo 42 >"$heat_outputs_path.version"
