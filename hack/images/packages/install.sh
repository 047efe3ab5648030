#!/bin/sh
# Installs the packages that the arguments name, in a stage of the Dockerfile.
set -eu
apt-get update
apt-get install --yes --no-install-recommends "$@"
rm -rf /var/lib/apt/lists/*
