polyfuse_test(sweep SOURCES equal_rows_test.cpp request_test.cpp run_test.cpp LIBRARIES polyfuse::driver polyfuse::report)
target_compile_definitions(sweep_test PRIVATE POLYFUSE_ROOT="${PROJECT_SOURCE_DIR}")
