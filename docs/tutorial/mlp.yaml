workload:
  rank_sizes: {M: {{TOKENS | default(96)}}, D: 16, H: 64, E: 16}
  bits_per_value: {All: {{BITS | default(8)}}}
  einsums:
  - Hidden[m, h] = In[m, d] * Up[d, h]
  - Out[m, e] = Hidden[m, h] * Down[h, e]
