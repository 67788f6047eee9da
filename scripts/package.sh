#!/usr/bin/env bash
# Makes the tarball, the .deb and the wheel in build/packages. They run wherever glibc is 2.28 or later, because they
# are built with conda-forge's compiler, libraries and copy of that glibc.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$root"

install_build_packages
install_packages binutils
install_page_libraries
install_package_toolchain
find_cuda
conda_environment packaging python=3.12 pip scikit-build-core wheel
python=$cache/packaging/bin/python3
packages=$root/build/packages
inputs=$root/build/bundle-inputs
rm -rf "$packages" "$inputs" build/bundle
mkdir -p "$inputs/include"

# conda-forge has no protozero, which is only headers.
ln -s /usr/include/protozero "$inputs/include/"
cp -r "$toolchain/notices" "$inputs/"
cp -L /usr/share/doc/libprotozero-dev/copyright "$inputs/notices/protozero"
cp -L /usr/share/common-licenses/{GPL-2,GPL-3} "$toolchain/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" "$inputs/notices/"
# GCC's own rules for linking. conda-forge's put the toolchain's folder into every run path.
"$toolchain_cxx" -dumpspecs >"$inputs/specs"

say "building the wheel"
settings=(
  CMAKE_CXX_COMPILER="$toolchain_cxx" CMAKE_PREFIX_PATH="$toolchain" CMAKE_IGNORE_PREFIX_PATH="/;/usr;/usr/local"
  CTRACE_BUNDLE=ON CTRACE_NOTICES="$inputs/notices" CTRACE_PROTOZERO_INCLUDE="$inputs/include"
  CTRACE_CUDA_ROOT="$CUDA_HOME" CTRACE_NVCC=OFF CTRACE_WERROR=ON
)
# The last two linker flags are Debian's defaults, with which the tests run.
PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig LDFLAGS="-specs='$inputs/specs' -Wl,--enable-new-dtags,--build-id" \
  "$python" -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$packages" -C build-dir=build/bundle \
  -C search.site-packages=false "${settings[@]/#/-Ccmake.define.}" .

say "packing the same build as a tarball and a .deb"
cpack --config build/bundle/CPackConfig.cmake -B "$packages"
scripts/check-portable.sh "$packages/_CPack_Packages"
rm -r "$packages/_CPack_Packages"
"$python" -m wheel tags --remove --platform-tag "manylinux_2_28_$(uname -m)" "$packages"/*.whl
