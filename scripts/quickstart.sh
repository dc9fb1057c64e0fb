#!/usr/bin/env bash
# Installs missing packages, builds build/bin/polyfuse and evaluates a fused example.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh
cmake --preset default --log-level=WARNING
cmake --build --preset default --parallel "$(nproc)" --target polyfuse

example=(build/bin/polyfuse evaluate configs/arch/teaching.yaml configs/examples/fused_mlp.yaml)
printf '\n$ %s\n' "${example[*]}"
"${example[@]}"
printf '\nNext: docs/tutorial.md, or build/bin/polyfuse --help\n'
