#!/usr/bin/env bash
# Makes the tarball, the .deb and the wheel in build/packages. They run wherever glibc is 2.34 or later.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$root"

install_build_packages
install_packages binutils
install_dagre
find_cuda
conda_environment packaging python=3.12 pip scikit-build-core wheel
python=$cache/packaging/bin/python3
packages=$root/build/packages
rm -rf "$packages"

say "building the wheel"
# With the settings of the dev preset, so that ccache has most of the objects.
"$python" -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$packages" -C build-dir=build/bundle \
  -C cmake.define.CMAKE_UNITY_BUILD_BATCH_SIZE=6 -C cmake.define.CTRACE_WERROR=ON \
  -C cmake.define.CTRACE_BUNDLE=ON -C cmake.define.CTRACE_CUDA_ROOT="$CUDA_HOME" -C search.site-packages=false .

say "packing the same build as a tarball and a .deb"
cpack --config build/bundle/CPackConfig.cmake -B "$packages"
newest=$(find "$packages/_CPack_Packages" -type f \( -name '*.so*' -o -path '*/bin/*' \) -exec objdump -T {} + |
  grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1)
[[ $(printf '%s\n' "$newest" GLIBC_2.34 | sort -V | tail -1) == GLIBC_2.34 ]] ||
  fail "the packages need $newest; make them on Debian 12 or Ubuntu 22.04"
rm -r "$packages/_CPack_Packages"
"$python" -m wheel tags --remove --platform-tag "manylinux_2_34_$(uname -m)" "$packages"/*.whl
