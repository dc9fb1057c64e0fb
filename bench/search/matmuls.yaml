# LENGTH matrix products in a chain.
workload:
  rank_sizes:
    M: 512
{% for i in range(LENGTH + 1) %}
    N{{i}}: 256
{% endfor %}
  bits_per_value: {All: 8}
  einsums:
{% for i in range(LENGTH) %}
  - "T{{i + 1}}[m, n{{i + 1}}] = T{{i}}[m, n{{i}}] * W{{i}}[n{{i}}, n{{i + 1}}]"
{% endfor %}
