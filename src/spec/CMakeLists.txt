polyfuse_layer(spec SOURCES count.cpp error.cpp formula.cpp index.cpp)
