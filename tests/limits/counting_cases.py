"""Designs past the limits of counting."""

from collections.abc import Sequence

from case import ROOT, Case

EVALUATE = ("evaluate", str(ROOT / "bench/levels.yaml"), "d.yaml")
TOO_MUCH_WORK = "--work-limit N allows"


def fused(sizes: str, einsums: dict[str, str], nodes: Sequence[str]) -> str:
    branches = ", ".join(
        f"!Nested {{nodes: [!Compute {{einsum: {name}, component: Mac}}]}}" for name in einsums
    )
    return "\n".join(
        [
            f"workload:\n  rank_sizes: {{{sizes}}}\n  bits_per_value: {{All: 8}}\n  einsums:",
            *(f"  - {einsum}" for einsum in einsums.values()),
            "mapping:\n  nodes:",
            *(f"  - {node}" for node in nodes),
            f"  - !Sequential {{nodes: [{branches}]}}",
        ]
    )


def levels(variables: str, tiles: Sequence[Sequence[int]], tensors: str) -> list[str]:
    nodes = []
    for level, shape in enumerate(tiles, 1):
        for variable, size in zip(variables, shape, strict=True):
            nodes.append(f"!Temporal {{rank_variable: {variable}, tile_shape: {size}}}")
        nodes.append(f"!Storage {{component: Level{level}, tensors: [{tensors}], retain: true}}")
    return nodes


def skewed_mask() -> str:
    """Few operations of isl, each of them slow."""
    mask = "iteration_space_shape: [p <= m, (m + 5*p) % 24 < 3, m - p < 1566]"
    return fused(
        "M: 131072, P: 131072, D: 8, E: 8",
        {
            "S": f"{{einsum: 'S[m, p] = Q[m, d] * K[p, d]', {mask}}}",
            "O": f"{{einsum: 'O[m, e] = S[m, p] * V[p, e]', {mask}}}",
        },
        [
            "!Storage {component: Level0, tensors: [Q, K, V, O]}",
            *levels("mp", [(26215, 16385), (8741, 5462), (2916, 421), (107, 53)], "Q, K, V, O"),
            "!Storage {component: Level4, tensors: [S]}",
        ],
    )


def interleaved_strides() -> str:
    """Many steps, of which none is long."""
    strides = [(2, 1), (3, 2), (1, 2), (1, 3), (3, 2), (3, 1), (2, 3), (3, 5)]
    last = len(strides)
    einsums = {
        f"T{n}": f"'T{n}[P{n}: p, Q{n}: q] = "
        f"T{n - 1}[P{n - 1}: {a}*p + {b}*r, Q{n - 1}: {a}*q + {b}*s] * W[r, s]'"
        for n, (a, b) in enumerate(strides, 1)
    }
    sizes = ", ".join(f"{rank}{n}: {4116 * 4 ** (last - n)}" for n in range(last + 1) for rank in "PQ")
    return fused(
        f"{sizes}, R: 3, S: 3",
        einsums,
        [
            f"!Storage {{component: Level0, tensors: [T0, T{last}, W]}}",
            *levels("pq", [(1368, 512), (274, 39), (23, 7)], f"T0, T{last}"),
            f"!Storage {{component: Level3, tensors: [{', '.join(list(einsums)[:-1])}]}}",
        ],
    )


def tied_variables() -> str:
    """A set with no closed form, which the counter would have to enumerate."""
    names = "abcdefghijkl"
    order = [f"{low} <= {high}" for low, high in zip(names, names[1:], strict=False)]
    skew = "a + 2*c + 3*e + 4*g + 5*i + 6*k <= b + d + 7*f + h + j + 9*l - 9000"
    sizes = ", ".join(f"{name.upper()}: 4000" for name in names)
    return (
        f"workload:\n  rank_sizes: {{{sizes}}}\n  bits_per_value: {{All: 8}}\n  einsums:\n"
        f"  - einsum: O[a] = X[{', '.join(names)}]\n"
        f"    iteration_space_shape: [{', '.join([*order, skew])}]\n"
    )


def one_einsum(sizes: str, einsum: str, nodes: Sequence[str]) -> str:
    return fused(sizes, {"O": f"'{einsum}'"}, ["!Storage {component: Level0, tensors: [O, X]}", *nodes])


def many_loops() -> str:
    loops = [f"!Temporal {{rank_variable: m, tile_shape: {size}}}" for size in range(64, 1, -1)]
    return one_einsum("M: 100, N: 2", "O[m] = X[m, n]", loops)


def scattered_reads() -> str:
    """Boxes at different places in six dimensions, whose union has no few products."""
    names = "abcdef"
    reads = [
        "X["
        + ", ".join(f"X{axis}: {name} + {read * (2 * axis + 1) % 61}" for axis, name in enumerate(names))
        + "]"
        for read in range(60)
    ]
    sizes = ", ".join(f"{name.upper()}: 100" for name in names)
    return one_einsum(sizes, f"O[{', '.join(names)}] = {' * '.join(reads)}", [])


CASES = [
    Case(
        "a count beyond 128 bits",
        "128 bits",
        "workload: {einsums: ['C[m, n] = A[m, k] * B[k, n]'], rank_sizes: {M: 2**48, N: 2**48, K: 2**48}}",
    ),
    Case("an index beyond 2^59", "64 bits", one_einsum("M: 2**48", "O[m] = X[P: 1000000*m]", []), EVALUATE),
    Case("63 loops and two rank variables", "at most 64 together", many_loops, EVALUATE),
    Case("sixty reads of one tensor", "cannot count einsum 'O' exactly", scattered_reads, EVALUATE),
    Case("a skewed mask under eight loops", TOO_MUCH_WORK, skewed_mask, EVALUATE),
    Case("the same mask explained", TOO_MUCH_WORK, skewed_mask, ("explain", *EVALUATE[1:])),
    Case("eight fused convolutions whose strides interleave", TOO_MUCH_WORK, interleaved_strides, EVALUATE),
    Case("twelve tied variables", TOO_MUCH_WORK, tied_variables),
]
