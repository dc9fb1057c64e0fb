#!/usr/bin/env bash
# Installs missing packages, builds everything and runs the tests. Arguments go to cmake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh
cmake --preset default --log-level=WARNING "$@"
cmake --build --preset default --parallel "$(nproc)"
ctest --preset default --parallel "$(nproc)" --no-tests=error
