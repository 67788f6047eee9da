# shellcheck shell=bash
# Functions that install what the other scripts need, on Debian or Ubuntu. Each says what it installs.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/cupti-trace
PATH=$PATH:$cache/bin
platform=linux-64 # as conda-forge names it
[[ $(uname -m) == aarch64 ]] && platform=linux-aarch64
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# Many tests spend most of their time waiting for a timer of the library's.
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$((2 * $(nproc)))}

say() { printf '\n==> %s\n' "$*" >&2; }
fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

install_packages() {
  local missing=() package as_root=()
  command -v dpkg-query >/dev/null || fail "this script needs Debian or Ubuntu; docs/development.md lists what to install elsewhere"
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "install these as root, and run this again: ${missing[*]}"
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_packages() {
  install_packages g++ ccache cmake ninja-build pkg-config libcli11-dev libfmt-dev libspdlog-dev nlohmann-json3-dev \
    libdw-dev libprotozero-dev libsqlite3-dev libunwind8 libvulkan-dev libxxhash-dev libzstd-dev zlib1g-dev
}

install_micromamba() {
  command -v micromamba >/dev/null && return
  install_packages ca-certificates curl
  say "installing micromamba, a conda-forge client, into $cache/bin"
  mkdir -p "$cache/bin"
  curl -fsSL -o "$cache/bin/micromamba.part" \
    "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform" ||
    fail "cannot download micromamba; install it or the CUDA toolkit, and run this again"
  chmod +x "$cache/bin/micromamba.part"
  mv "$cache/bin/micromamba.part" "$cache/bin/micromamba"
}

# conda_environment NAME PACKAGE...: makes $cache/NAME hold the packages.
conda_environment() {
  local prefix=$cache/$1
  shift
  [[ -f $prefix/.packages && $(<"$prefix/.packages") == "$*" ]] && return
  install_packages ca-certificates
  install_micromamba
  say "installing from conda-forge into $prefix: $*"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 ||
    fail "cannot install those from conda-forge; check the network, and run this again"
  echo "$*" >"$prefix/.packages"
}

# cuda_environment NAME VERSION [PACKAGE...]: CUDA's, CUPTI's and NVTX's headers, and CUPTI itself.
cuda_environment() {
  conda_environment "$1" "cuda-version=$2" cuda-cupti-dev "cuda-cudart-dev_$platform" "cuda-crt-dev_$platform" \
    cuda-nvtx-dev "${@:3}"
}

# Sets toolchain to a prefix with glibc 2.28, the libraries that the packages need and their licences, and toolchain_cxx
# to its compiler. Versions are near those of Debian 12, with which the tests run.
install_package_toolchain() {
  local package unpacked
  toolchain=$cache/glibc-2.28
  # shellcheck disable=SC2034
  toolchain_cxx=$toolchain/bin/$(uname -m)-conda-linux-gnu-g++
  conda_environment glibc-2.28 "sysroot_$platform=2.28" "gxx_impl_$platform=12" cli11=2.3 elfutils fmt=9 liblzma-devel \
    libsqlite libunwind=1.6 libvulkan-headers libvulkan-loader nlohmann_json=3.11 patchelf spdlog=1.11 xxhash zlib zstd
  [[ -d $toolchain/notices ]] && return
  # Licences are not installed. They stay where micromamba unpacked the package.
  rm -rf "$toolchain/notices.part"
  mkdir "$toolchain/notices.part"
  for package in bzip2 cli11 elfutils fmt liblzma libunwind libzlib nlohmann_json spdlog xxhash zstd; do
    unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$toolchain/conda-meta/$package"-[0-9]*.json)
    cp -r "$unpacked/info/licenses" "$toolchain/notices.part/${unpacked##*/}" ||
      fail "cannot find the licence of $package; remove $toolchain, and run this again"
  done
  mv "$toolchain/notices.part" "$toolchain/notices"
}

use_node() {
  node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null && command -v npm >/dev/null && return
  conda_environment node nodejs=20
  PATH=$cache/node/bin:$PATH
}

# Clang and the linters, in $cache/lint. Pinned, because each version formats and warns a little differently.
install_clang() { conda_environment lint clang=22.1 clang-tools=22.1 biome=2.4 ruff=0.16 shellcheck; }

# What the Python package and its tests use, in $cache/python-package; and mypy, which needs their types.
install_pytest() {
  conda_environment python-package python=3.12 mypy pytest pytest-xdist pandas pandas-stubs pyarrow python-duckdb
}

# install_page_library NAME PACKAGE@VERSION SHA256: a library that the HTML export carries, with its licence in front.
install_page_library() {
  local name=$1 package=$2 sum=$3 work
  [[ -f $cache/$name/$name.min.js ]] && return
  use_node
  say "installing $package with npm into $cache/$name"
  work=$(mktemp -d)
  (cd "$work" && tar xzf "$(npm pack --silent "$package")")
  sha256sum --check --status <<<"$sum  $work/package/dist/$name.min.js" || fail "$package is not the file that was expected"
  mkdir -p "$cache/$name"
  { echo "/* $package" && cat "$work/package/LICENSE" && echo "*/" && cat "$work/package/dist/$name.min.js"; } >"$work/whole.js"
  mv "$work/whole.js" "$cache/$name/$name.min.js"
  rm -r "$work"
}

install_page_libraries() {
  install_page_library dagre @dagrejs/dagre@1.1.5 072c8b304372ca2ea7e30e4811f071ddec36557e2f13758650c98a723acca420
  install_page_library d3 d3@7.9.0 f2094bbf6141b359722c4fe454eb6c4b0f0e42cc10cc7af921fc158fceb86539
}

# Unpacked and not installed, because Debian 12 has it in the package of the server, which would then be started.
install_promtool() {
  local work package=promtool
  [[ -x $cache/bin/promtool ]] && return
  apt-cache show "$package" 2>/dev/null | grep -q '^Filename:' || package=prometheus
  say "unpacking promtool from the package $package into $cache/bin"
  work=$(mktemp -d)
  (cd "$work" && apt-get download -qq "$package") || fail "cannot download $package; run apt-get update, and run this again"
  dpkg-deb --extract "$work"/*.deb "$work"
  install -D "$work/usr/bin/promtool" "$cache/bin/promtool"
  rm -r "$work"
}

# Sanitizers' runtimes can fail where the kernel randomises many address bits. Containers may forbid the remedy.
at_fixed_addresses() {
  if setarch --addr-no-randomize true 2>/dev/null; then setarch --addr-no-randomize "$@"; else "$@"; fi
}

has_gpu() { nvidia-smi -L 2>/dev/null | grep -q '^GPU'; }

is_usable_toolkit() {
  local version
  version=$(sed -n 's/^#define CUDA_VERSION //p' "$1/include/cuda.h" 2>/dev/null) || return 1
  ((version >= 12080)) && [[ -f $1/include/cupti.h || -f $1/extras/CUPTI/include/cupti.h ]]
}

# Sets CUDA_HOME to the machine's toolkit, or to what stands in for one.
find_cuda() {
  local candidate
  for candidate in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /opt/cuda; do
    if [[ -n $candidate ]] && is_usable_toolkit "$candidate"; then
      export CUDA_HOME=$candidate
      return
    fi
  done
  if has_gpu; then
    cuda_environment cuda-compiler 12.8 cuda-nvcc-impl cuda-cudart-static cuda-driver-dev
    export CUDA_HOME=$cache/cuda-compiler
  else
    cuda_environment cuda-12.8 12.8
    export CUDA_HOME=$cache/cuda-12.8
  fi
}

# configure PRESET: into build/PRESET.
configure() {
  install_build_packages
  install_page_libraries
  find_cuda
  cmake -S "$root" --preset "$1" -DCTRACE_CUDA_ROOT="$CUDA_HOME" --log-level=WARNING >/dev/null
}

# build PRESET [TARGET...]
build() {
  configure "$1"
  say "building into build/$1 with the CUDA headers in $CUDA_HOME"
  cmake --build "$root/build/$1" ${2:+--target "${@:2}"}
}
