polyfuse_test(constraints SOURCES checking_test.cpp reading_test.cpp LIBRARIES
                  polyfuse::frontend polyfuse::driver polyfuse::report)
