# polyfuse::polyfuse links every layer.
add_library(polyfuse_all INTERFACE)
add_library(polyfuse::polyfuse ALIAS polyfuse_all)
set_target_properties(polyfuse_all PROPERTIES EXPORT_NAME polyfuse)

# polyfuse_layer(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]): the library polyfuse::NAME.
function(polyfuse_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(polyfuse_${name} STATIC ${ARG_SOURCES})
  add_library(polyfuse::${name} ALIAS polyfuse_${name})
  target_include_directories(polyfuse_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(polyfuse_${name} PUBLIC ${ARG_PUBLIC} PRIVATE fmt::fmt ${ARG_PRIVATE})
  target_compile_features(polyfuse_${name} PUBLIC cxx_std_20)
  set_target_properties(polyfuse_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(TARGET polyfuse_all APPEND PROPERTY INTERFACE_LINK_LIBRARIES polyfuse_${name})
endfunction()

# polyfuse_test(NAME SOURCES ... LIBRARIES ...): the GoogleTest program NAME_test.
function(polyfuse_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} fmt::fmt GTest::gmock GTest::gtest_main)
  # Optimizing assertion macros takes longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
