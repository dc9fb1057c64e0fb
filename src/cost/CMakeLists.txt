polyfuse_layer(cost SOURCES actions.cpp einsum_cost.cpp evaluation.cpp leakage.cpp occupancy.cpp
               PUBLIC polyfuse_spec)
