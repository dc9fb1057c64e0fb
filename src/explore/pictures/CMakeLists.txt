polyfuse_layer(pictures
               SOURCES scenes.cpp sweep_outline.cpp tile_steps.cpp
               PUBLIC polyfuse_sweep PRIVATE polyfuse_analysis polyfuse_poly)
