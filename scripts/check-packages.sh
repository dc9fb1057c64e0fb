#!/usr/bin/env bash
# usage: scripts/check-packages.sh [library] [deb] [wheel] [git]
# Installs polyfuse in each of these ways, by default in all, into a scratch folder, and uses it from there.
# The first two take what is built in build/. The others build again, which is quick only if ccache served
# build/ with the same options, as it does in .ci/run. `git` installs the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD

scripts/install-packages.sh ccache dpkg-dev file git
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

# check_command PROGRAM CONFIGS
check_command() (
  cd "$(mktemp -d -p "$scratch")"
  "$1" evaluate "$2/arch/teaching.yaml" "$2/examples/fused_mlp.yaml" | grep -x 'Energy *726 nJ'
  "$1" emit "$2/gpu/matmul.yaml" -o kernels >/dev/null
  grep -q __global__ kernels/matmul.cu
  "$1" verify "$2/gpu/matmul.yaml" | grep '^Verified'
)

check_prefix() {
  local configs=$1/share/polyfuse/configs project
  check_command "$1/bin/polyfuse" "$configs"
  project=$(mktemp -d -p "$scratch")
  cp tests/installed/{CMakeLists.txt,energy.cpp} "$project"
  cmake -S "$project" -B "$project/build" -G Ninja -DCMAKE_PREFIX_PATH="$1" --log-level=WARNING >/dev/null
  grep -qF "polyfuse_DIR:PATH=$1/" "$project/build/CMakeCache.txt"
  cmake --build "$project/build"
  "$project/build/energy" "$configs/arch/teaching.yaml" "$configs/examples/fused_mlp.yaml" |
    grep -x '7.26016e-07 J'
}

check_environment() (
  cd "$(mktemp -d -p "$scratch")"
  "$1/bin/python" -I - <"$checkout/tests/installed/use_package.py"
  check_command "$1/bin/polyfuse" "$("$1/bin/python" -I -c 'import polyfuse; print(polyfuse.CONFIGS)')"
)

# Has pip's builds compile exactly as build/ does, in a folder beside the sources.
share_the_cache() {
  local options
  options=$(sed -nE 's/^(CMAKE_(UNITY_BUILD|POSITION_INDEPENDENT_CODE)|POLYFUSE_WERROR):\w+=/\1=/p' build/CMakeCache.txt)
  export SKBUILD_CMAKE_DEFINE="CMAKE_UNITY_BUILD=OFF;${options//$'\n'/;}" SKBUILD_BUILD_DIR=build-wheel
  CXX=$(sed -nE 's/^CMAKE_CXX_COMPILER:\w+=//p' build/CMakeCache.txt)
  export CXX CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$1 PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
}

check_library() {
  cmake --install build --prefix "$scratch/staged" >/dev/null
  mv "$scratch/staged" "$scratch/moved"
  check_prefix "$scratch/moved"
}

check_deb() {
  cpack --config build/CPackConfig.cmake -B "$scratch/deb" >/dev/null
  dpkg-deb --field "$scratch"/deb/polyfuse_*.deb Depends | grep 'g++.*libisl'
  # Unpacked and not installed, so that the system stays as it is. apt still resolves the dependencies.
  apt-get install --simulate --no-install-recommends "$scratch"/deb/polyfuse_*.deb | grep '^Conf polyfuse '
  dpkg-deb --extract "$scratch"/deb/polyfuse_*.deb "$scratch/root"
  check_prefix "$scratch/root/usr"
}

check_wheel() (
  share_the_cache "$checkout"
  rm -f build-wheel/CMakeCache.txt
  scripts/build-wheel.sh "$scratch/dist"
  python3 -m venv "$scratch/from-wheel"
  "$scratch/from-wheel/bin/pip" install --no-compile "$scratch"/dist/polyfuse-*manylinux*.whl
  ldd "$scratch"/from-wheel/lib/python3*/site-packages/polyfuse/_core*.so | grep -o "$scratch/.*/libisl[^ ]*"
  check_environment "$scratch/from-wheel"
)

check_git() (
  share_the_cache "$scratch"
  python3 -m venv "$scratch/from-git"
  TMPDIR=$scratch "$scratch/from-git/bin/pip" install --no-compile "git+file://$checkout"
  check_environment "$scratch/from-git"
)

(($# > 0)) || set -- library deb wheel git
for way in "$@"; do
  if [[ ! $way =~ ^(library|deb|wheel|git)$ ]]; then
    echo "unknown way to install '$way'; choose from library, deb, wheel and git" >&2
    exit 2
  fi
  if [[ $way == git ]] && ! git rev-parse --quiet --verify HEAD >/dev/null; then
    echo "git: skipped, because this folder has no commits"
    continue
  fi
  SECONDS=0
  "check_$way"
  echo "$way: passed in $SECONDS s"
done
