polyfuse_layer(explain
               SOURCES changes.cpp explain.cpp ledger.cpp repeats.cpp story.cpp suggestions.cpp tiles.cpp
               PUBLIC polyfuse_cost PRIVATE polyfuse_analysis polyfuse_driver polyfuse_frontend polyfuse_poly)
