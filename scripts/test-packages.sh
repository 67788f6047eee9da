#!/usr/bin/env bash
# Installs each of build/packages under a prefix of its own, and has it trace the stand-in program of build/dev.
# Then has the tarball do so on glibc 2.28.
# With --from-git, does the same for a build by pip from the repository's URL.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/build/dev/tests/injection/standin" "$work/"
packages=$root/build/packages
cd "$work"

# expect_trace PREFIX [VARIABLE=VALUE...]
expect_trace() {
  local prefix=$1 status=0
  say "tracing with $prefix"
  env -i LD_LIBRARY_PATH="$work/standin" CUPTI_TRACE_CUPTI=libcuda.so.1 "${@:2}" \
    "$prefix/bin/cupti-trace" -f -o run standin/standin_program basic || status=$?
  [[ $status == 7 ]] || fail "the status is $status, and not the program's"
  grep -q 'program.cpp:[0-9]* in ' run.json || fail "the trace has no source lines"
  [[ -s $prefix/share/man/man1/cupti-trace.1 && -s $prefix/share/doc/cupti-trace/NOTICE ]] || fail "the manual is missing"
}

expect_own_libraries() {
  if ldd "$1/bin/cupti-trace" | grep '=>' | grep -vF "=> $1/" | grep -vE 'lib(c|dl|gcc_s|m|pthread|rt)\.so'; then
    fail "it needs those libraries from the machine"
  fi
}

expect_notices() {
  local name
  for name in bzip2 cli11 elfutils fmt GPL-3 liblzma libunwind libzlib nlohmann_json protozero RUNTIME spdlog xxhash zstd; do
    [[ -n $(find "$1/share/doc/cupti-trace/notices/$name"* -type f -size +0) ]] || fail "the licence of $name is missing"
  done
}

# A copy of the command and a new build of the stand-in get the old glibc's loader. Running the loader as a command
# would not do, because cupti-trace finds its libraries through /proc/self/exe.
expect_trace_on_old_glibc() {
  local target glibc loader compile sources library
  install_package_toolchain
  target=$toolchain/$("$toolchain_cxx" -dumpmachine)
  glibc=$target/sysroot/lib64
  loader=$glibc/ld-2.28.so
  cp -r "$1" old
  "$toolchain/bin/patchelf" --set-interpreter "$loader" old/bin/cupti-trace

  compile=("$toolchain_cxx" -std=c++20 -g -pthread -I"$root"
    -I"$CUDA_HOME"/{include,extras/CUPTI/include,targets/{x86_64,sbsa}-linux/include})
  "${compile[@]}" -shared -fPIC "$root/tests/injection/standin/standin.cpp" -ldl -Wl,-soname,libcuda.so.1 -o standin/libcuda.so.1
  mapfile -t sources < <(find "$root/tests/injection/standin" -name '*.cpp' ! -name standin.cpp ! -name pm_sampling.cpp)
  "${compile[@]}" "${sources[@]}" standin/libcuda.so.1 -ldl -rdynamic -Wl,--dynamic-linker,"$loader" -o standin/standin_program

  expect_trace "$work/old" LD_LIBRARY_PATH="$work/standin:$glibc:$target/lib" LD_BIND_NOW=1 \
    LD_PRELOAD="$work/old/lib/libVkLayer_cupti_trace.so" LD_DEBUG=files LD_DEBUG_OUTPUT="$work/loader"
  sed -nE 's/.*(calling init: |opening file=)//p' loader.* | sort -u >loaded
  grep -E '^(/usr)?/lib' loaded && fail "those libraries are this machine's"
  for library in "$glibc/libc.so.6" libcupti_trace.so libVkLayer_cupti_trace.so injected/libunwind.so.8 libdw.so.1; do
    grep -qF "$library" loaded || fail "$library was not loaded"
  done
}

say "checking that a program of this machine's is found unportable"
mkdir unportable
cp "$(command -v ninja)" unportable/
"$root/scripts/check-portable.sh" unportable 2>complaints && fail "check-portable.sh accepts it"
for need in GLIBC_2.34 GLIBCXX_3.4 libstdc++.so.6; do
  grep -qF "needs $need" complaints || fail "check-portable.sh does not say that it needs $need"
done

find_cuda
mkdir "tar ball é"
tar xf "$packages"/*.tar.gz -C "tar ball é" --strip-components=1
dpkg-deb --extract "$packages"/*.deb deb
"$cache/packaging/bin/python3" -m venv wheel
wheel/bin/python3 -m pip install --quiet --no-index "$packages"/*.whl
for prefix in "tar ball é" deb/usr wheel; do
  expect_trace "$work/$prefix"
  expect_own_libraries "$work/$prefix"
  expect_notices "$work/$prefix"
  "$root/scripts/check-portable.sh" "$prefix"
done

say "locating a fault with the wheel's light engine"
wheel/bin/cupti-trace --engine=light --locate -o light "$root/build/dev/tests/wrappers/graph_program" fault 2>located
grep -qF 'in node 25 of graph 1' located || fail "the node is not named: $(<located)"

say "using the wheel's Python package and pytest plugin"
install_pytest
"$cache/python-package/bin/python3" -m venv --system-site-packages --without-pip with-pytest
"$cache/packaging/bin/python3" -m pip --python with-pytest install --quiet --no-index "$packages"/*.whl
with-pytest/bin/python3 -B -m pytest -q -p no:cacheprovider "$root/tests/python" --ignore "$root/tests/python/test_on_gpu.py" \
  -k 'exactly_the_tests or times_from_1970 or manuals_example'

if [[ ${1:-} == --from-git ]]; then
  # The build backend is the one that package.sh has installed, so no package index is needed.
  "$cache/packaging/bin/python3" -m pip install --quiet --no-index --no-build-isolation --prefix git "git+file://$root"
  expect_trace "$work/git"
fi

# Last, because it replaces the stand-in.
expect_trace_on_old_glibc "tar ball é"
