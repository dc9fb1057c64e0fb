"""Designs past the limits of counting."""

from case import Case

CASES = [
    Case(
        "a count beyond 128 bits",
        "128 bits",
        "workload: {einsums: ['C[m, n] = A[m, k] * B[k, n]'], rank_sizes: {M: 2**48, N: 2**48, K: 2**48}}",
    ),
]
