workload:
  rank_sizes: {M: 96, D: 16, H: 64}
  bits_per_value: {All: 8}
  einsums:
  - Hidden[m, h] = In[m, d] * Up[d, h]
