# Layouts, distributions and changes to loops, from YAML to a verified kernel.
polyfuse_test(layouts SOURCES quantization_test.cpp reading_test.cpp running_test.cpp
              LIBRARIES polyfuse::driver polyfuse::frontend polyfuse::report polyfuse::verify)
