#!/usr/bin/env bash
# usage: scripts/build-wheel.sh [FOLDER]
# Writes a wheel to FOLDER, by default build/dist. It has the shared libraries that it needs inside it.
set -euo pipefail
folder=${1:+$(realpath -m "$1")}
cd "$(dirname "$0")/.."

scripts/python-env.sh
PATH=$PWD/build/python-env/bin:$PATH
plain=$(mktemp -d)
trap 'rm -rf "$plain"' EXIT
pip wheel --disable-pip-version-check --no-deps --wheel-dir "$plain" .
auditwheel repair --wheel-dir "${folder:-build/dist}" "$plain"/polyfuse-*.whl
