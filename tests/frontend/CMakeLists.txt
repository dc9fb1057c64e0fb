polyfuse_test(frontend
  SOURCES
    architecture_test.cpp
    expression_test.cpp
    files_test.cpp
    limits_test.cpp
    mapping_test.cpp
    padding_test.cpp
    support.cpp
    template_test.cpp
    workload_error_test.cpp
    workload_test.cpp
    yaml_test.cpp
  LIBRARIES polyfuse::frontend)
