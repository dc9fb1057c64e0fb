polyfuse_layer(driver SOURCES driver.cpp PUBLIC polyfuse_analysis polyfuse_cost PRIVATE polyfuse_simulate)
