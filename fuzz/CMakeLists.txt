function(polyfuse_fuzz_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${ARG_LIBRARIES} fmt::fmt)
  if(NOT POLYFUSE_FUZZ)
    target_compile_options(${name} PRIVATE -O0) # As for the tests, which only replay inputs.
  endif()
endfunction()

polyfuse_fuzz_library(fuzz_parsing
  SOURCES bundle.cpp einsum_target.cpp expression_target.cpp mutator.cpp oracle.cpp template_target.cpp
  LIBRARIES polyfuse::frontend)
polyfuse_fuzz_library(fuzz_evaluating SOURCES evaluate_target.cpp
                      LIBRARIES fuzz_parsing polyfuse::driver polyfuse::report)

add_custom_target(fuzzers)
# Of eight mutations, byte_eighths are libFuzzer's own. One in refusals_per_kept refused inputs may join the corpus;
# with all of them in it, few mutants would get past the reader.
function(polyfuse_fuzzer name library byte_eighths refusals_per_kept)
  if(POLYFUSE_FUZZ)
    add_executable(fuzz_${name} entry.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL entry.cpp) # So that clang-tidy knows how to compile it.
  endif()
  target_compile_definitions(fuzz_${name} PRIVATE POLYFUSE_FUZZ_TARGET=check_${name}
                                                  POLYFUSE_BYTE_EIGHTHS=${byte_eighths}
                                                  POLYFUSE_REFUSALS_PER_KEPT=${refusals_per_kept})
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  set_target_properties(fuzz_${name} PROPERTIES UNITY_BUILD OFF)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

polyfuse_fuzzer(template fuzz_parsing 5 1)
polyfuse_fuzzer(expression fuzz_parsing 5 2)
polyfuse_fuzzer(einsum fuzz_parsing 4 8)
polyfuse_fuzzer(evaluate fuzz_evaluating 2 32)
