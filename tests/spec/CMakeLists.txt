polyfuse_test(spec SOURCES spec_test.cpp LIBRARIES polyfuse_spec)
