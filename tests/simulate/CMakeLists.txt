polyfuse_test(simulate SOURCES simulate_test.cpp LIBRARIES polyfuse::frontend polyfuse::simulate)
