add_test(NAME limits COMMAND ${POLYFUSE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_limits.py)
set_tests_properties(limits PROPERTIES
                     ENVIRONMENT "POLYFUSE=$<TARGET_FILE:polyfuse>;POLYFUSE_SANITIZE=$<BOOL:${POLYFUSE_SANITIZE}>")
