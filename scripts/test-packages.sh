#!/usr/bin/env bash
# Installs each of build/packages under a prefix of its own, and has it trace the stand-in program of build/dev.
# With --from-git, does the same for a build by pip from the repository's URL.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/build/dev/tests/injection/standin" "$work/"
packages=$root/build/packages
cd "$work"

expect_trace() {
  local prefix=$1 status=0
  say "tracing with $prefix"
  env -i LD_LIBRARY_PATH="$work/standin" CUPTI_TRACE_CUPTI=libcuda.so.1 \
    "$prefix/bin/cupti-trace" -f -o run standin/standin_program basic || status=$?
  [[ $status == 7 ]] || fail "the status is $status, and not the program's"
  grep -q 'program.cpp:[0-9]* in ' run.json || fail "the trace has no source lines"
  [[ -s $prefix/share/man/man1/cupti-trace.1 && -s $prefix/share/doc/cupti-trace/NOTICE ]] || fail "the manual is missing"
}

expect_own_libraries() {
  if ldd "$1/bin/cupti-trace" | grep '=>' | grep -vF "=> $1/" | grep -vE 'lib(c|m|gcc_s)\.so'; then
    fail "it needs those libraries from the machine"
  fi
}

mkdir "tar ball é"
tar xf "$packages"/*.tar.gz -C "tar ball é" --strip-components=1
dpkg-deb --extract "$packages"/*.deb deb
"$cache/packaging/bin/python3" -m venv wheel
wheel/bin/python3 -m pip install --quiet --no-index "$packages"/*.whl
for prefix in "tar ball é" deb/usr wheel; do
  expect_trace "$work/$prefix"
  expect_own_libraries "$work/$prefix"
done

if [[ ${1:-} == --from-git ]]; then
  find_cuda
  # The build backend is the one that package.sh has installed, so no package index is needed.
  "$cache/packaging/bin/python3" -m pip install --quiet --no-index --no-build-isolation --prefix git "git+file://$root"
  expect_trace "$work/git"
fi
