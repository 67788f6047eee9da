#!/usr/bin/env bash
# Installs what is missing, builds, and runs all tests and then the linters. GPU tests are skipped without a GPU.
# With --quick, runs only the tests that need no linter, sanitizer, fuzzer, browser, package, pytest or GPU.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$root"
[[ $* == "" || $* == --quick ]] || fail "unknown arguments: $*; usage: scripts/test.sh [--quick]"

install_packages binutils graphviz gzip libbenchmark-dev libgmock-dev libgtest-dev mesa-vulkan-drivers \
  curl man-db python3 vulkan-validationlayers zsh

if [[ $* == --quick ]]; then
  build dev quick_tests
  say "testing"
  exec ctest --preset dev --label-exclude 'gpu|browser|python' --progress
fi

install_micromamba # scripts/perfetto fetches Perfetto with it
use_node
command -v chromium chromium-browser >/dev/null || install_packages chromium fonts-dejavu-core
build dev

headers=()
for version in 12.8 13.2; do
  cuda_environment "cuda-$version" "$version"
  say "building the library with the CUDA $version headers"
  cmake --preset release -B "build/cuda-$version" -DCTRACE_CUDA_ROOT="$cache/cuda-$version" -DCTRACE_WERROR=ON \
    -DCMAKE_CXX_FLAGS_RELEASE=-O0 --log-level=WARNING
  cmake --build "build/cuda-$version" --target cupti_trace
  headers+=("$cache/cuda-$version"/targets/*/include)
done

pythons=()
# Free-threaded 3.14.3 is one of the releases whose own line lookup crashes on a detached thread.
for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.13t 3.14.3t 3.14t; do
  package=python=$version
  [[ $version == *t ]] && package="python=${version%t}.*=*_cp3*t"
  conda_environment "python-$version" "$package"
  pythons+=("$cache/python-$version/bin/python3")
done

pytorches=()
for version in 2.7 2.14; do
  conda_environment "pytorch-$version" "pytorch=$version.*=cpu_*"
  pytorches+=("$cache/pytorch-$version/bin/python3")
done

install_promtool
install_pytest

say "testing"
CTRACE_TEST_PROMTOOL=$cache/bin/promtool CTRACE_TEST_PYTEST=$cache/python-package/bin/python3 \
  CTRACE_TEST_PYTORCHES=$(IFS=: && echo "${pytorches[*]}") \
  CTRACE_TEST_HEADERS=$(IFS=: && echo "${headers[*]}") CTRACE_TEST_PYTHONS=$(IFS=: && echo "${pythons[*]}") \
  ctest --preset dev
scripts/sanitize.sh
scripts/fuzz.sh
scripts/package.sh
scripts/test-packages.sh
scripts/lint.sh
