find_package(nlohmann_json REQUIRED)
polyfuse_layer(report
               SOURCES description_text.cpp escape.cpp evaluation_text.cpp json.cpp table.cpp units.cpp
               PUBLIC polyfuse_cost PRIVATE nlohmann_json::nlohmann_json)
