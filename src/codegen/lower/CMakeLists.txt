polyfuse_layer(lower
  SOURCES ../uses.cpp arrays.cpp buffers.cpp build_ir.cpp code.cpp compute.cpp dataflow.cpp decoding.cpp
          distributions.cpp domain.cpp form.cpp index_width.cpp labels.cpp launches.cpp layout.cpp
          loop_bounds.cpp lower.cpp nest.cpp operation.cpp parts.cpp points.cpp predicted_bytes.cpp
          refuse_holders.cpp refuse_nodes.cpp refuse_sharing.cpp rings.cpp scope.cpp scope_text.cpp site.cpp
          slopes.cpp spreads.cpp threads.cpp tidy.cpp transfers.cpp values.cpp visits.cpp walk.cpp
          warnings.cpp warp_compute.cpp window.cpp
  PUBLIC polyfuse::cost
  PRIVATE polyfuse::analysis polyfuse::frontend polyfuse::poly PkgConfig::ISL)
# Its time is spent in isl, so more optimization would only slow the build.
target_compile_options(polyfuse_lower PRIVATE $<$<CONFIG:Release>:-O1>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  target_compile_options(polyfuse_lower PRIVATE -Wno-maybe-uninitialized) # g++ 12 raises it falsely in std::variant
endif()
