find_package(nlohmann_json REQUIRED)
polyfuse_layer(report
               SOURCES description_json.cpp evaluation_json.cpp mapping_text.cpp
                       description_text.cpp distribution_text.cpp emission_text.cpp escape.cpp evaluation_text.cpp
                       explanation_arithmetic.cpp explanation_json.cpp explanation_text.cpp failure.cpp json_values.cpp
                       search_report.cpp sweep_rows.cpp table.cpp units.cpp verification_json.cpp verification_text.cpp
               PUBLIC polyfuse_codegen polyfuse_explain polyfuse_search polyfuse_sweep
               PRIVATE nlohmann_json::nlohmann_json)
