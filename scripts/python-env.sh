#!/usr/bin/env bash
# Installs into build/python-env what it takes to build, test, lint and bundle the Python package.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh python3-dev python3-venv
[[ -x build/python-env/bin/pip ]] || python3 -m venv build/python-env
build/python-env/bin/pip install --quiet --disable-pip-version-check --no-compile \
  --requirement scripts/python-requirements.txt
