# `cpack --config build/CPackConfig.cmake -B build` makes a .deb of all that `cmake --install` installs.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The polyfuse authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Exact analyzer for fused accelerator workloads")
set(CPACK_PACKAGE_DESCRIPTION "polyfuse counts the occupancy, reuse, traffic, energy and latency of a mapping,
and writes it as a CUDA or OpenCL kernel. This package has the command, the
examples, and the C++ library with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS g++) # `verify` compiles the kernels.
set(recommended ocl-icd-opencl-dev pocl-opencl-icd oclgrind liboclgrind-dev # for `verify --target opencl`
                pkg-config libfmt-dev libisl-dev libtbb-dev libyaml-cpp-dev nlohmann-json3-dev) # for the library
list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
include(CPack)
