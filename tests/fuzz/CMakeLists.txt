polyfuse_test(fuzz SOURCES replay_test.cpp LIBRARIES fuzz_evaluating)
target_compile_definitions(fuzz_test PRIVATE POLYFUSE_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
