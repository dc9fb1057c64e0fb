polyfuse_test(search SOURCES designs.cpp exhaustive.cpp optimality_test.cpp search_test.cpp
              LIBRARIES polyfuse_driver polyfuse_frontend polyfuse_search)
