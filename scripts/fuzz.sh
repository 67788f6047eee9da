#!/usr/bin/env bash
# Fuzzes the recording reader and all behind it. The arguments are libFuzzer's, such as -max_total_time=600;
# without any, it is a short run with a fixed seed. The build has nothing of CUDA in it.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$root"
install_build_packages
install_page_libraries
install_clang

say "building the fuzzer"
cmake --preset tools -B build/fuzz -DCTRACE_FUZZ=ON -DCTRACE_SANITIZE=fuzzer-no-link,address,undefined \
  -DCMAKE_CXX_COMPILER="$cache/lint/bin/clang" -DCMAKE_CXX_FLAGS_RELEASE="-O0 -gline-tables-only -D_GLIBCXX_ASSERTIONS" \
  -DCMAKE_CXX_FLAGS="--driver-mode=g++ --no-default-config --sysroot=/ --gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)") -w" \
  -DCMAKE_EXE_LINKER_FLAGS=--ld-path=/usr/bin/ld --log-level=WARNING
cmake --build build/fuzz --target fuzz_recording make_seeds

say "fuzzing"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/seeds"
shopt -s globstar
at_fixed_addresses build/fuzz/tests/fuzz/make_seeds "$work/seeds" tests/recordings/**/*.rec
(($#)) || set -- -seed=1 -runs=500
TMPDIR=$work ASAN_OPTIONS=malloc_context_size=2 at_fixed_addresses build/fuzz/tests/fuzz/fuzz_recording -timeout=20 -malloc_limit_mb=512 \
  -artifact_prefix=build/fuzz/ "$@" "$work/seeds" tests/fuzz/found
