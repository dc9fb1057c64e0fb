polyfuse_layer(search
               SOURCES assemble.cpp basics.cpp campaign.cpp catalogue.cpp effort.cpp holdings.cpp join.cpp judge.cpp
                       library.cpp mapping_file.cpp moves.cpp nest.cpp obstacles.cpp ordering.cpp partials.cpp polish.cpp
                       problem.cpp request.cpp rounding.cpp route.cpp search.cpp signature.cpp spill.cpp spreads.cpp tariff.cpp
               PUBLIC polyfuse_cost PRIVATE polyfuse_codegen polyfuse_driver polyfuse_frontend TBB::tbb)
