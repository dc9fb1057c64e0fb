polyfuse_test(poly SOURCES barvinok_test.cpp counter_test.cpp factor_test.cpp largest_test.cpp
              LIBRARIES polyfuse::poly PkgConfig::ISL)
