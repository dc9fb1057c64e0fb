add_test(NAME layers COMMAND ${POLYFUSE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_layers.py)
