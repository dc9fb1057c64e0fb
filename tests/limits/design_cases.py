"""Workloads, architectures and mappings past their limits, and the largest ones within them."""

from case import ROOT, TEACHING, Case
from text_cases import COPY, STEPS, repeated

QUANTITY = "limit of 281474976710656"
NAME = "limit of 256 bytes"
ON_TEACHING = ["evaluate", TEACHING, "d.yaml"]
A100 = str(ROOT / "configs/gpu/arch/a100.yaml")
MAC = "!Compute {name: Mac, component_class: Dummy}"
HOLD = "!Storage {component: Dram, tensors: [A, B]}"
COMPUTE = "!Compute {einsum: B, component: Mac}"
WIDE = "A[" + ",".join("abcdefghijklmnopqrstuvwxyz") + "]"
OWN_INPUTS = "".join(f"{a}{b}{{{{i}}}}[m]" for a in "ABCDEFG" for b in "abcd")


def workload(einsum: str, more: str = "") -> str:
    return f"workload: {{einsums: [{einsum}], bits_per_value: {{All: 32}}, {more}}}\n"


def with_index(index: str) -> str:
    return workload(f"'B[m] = A[X: {index}]'")


def arch(*nodes: str) -> str:
    return f"arch: {{nodes: [{', '.join(nodes)}]}}\n"


def mapping(*nodes: str) -> str:
    return f"mapping: {{nodes: [{', '.join(nodes)}]}}\n"


def memory(name: str, more: str = "") -> str:
    return f"!Memory {{name: {name}, size: inf, component_class: Dummy, {more}}}"


def many(times: int, item: str) -> str:
    """Items of a flow list or map, which may use {{i}}."""
    return repeated(times, item + "{{', ' if not loop.last else ''}}")


def chain(length: int) -> str:
    return workload(many(length, "'T{{i + 1}}[m] = T{{i}}[m]'"), "rank_sizes: {M: 4}")


def chain_mapping(length: int, *above: str) -> str:
    hold = "!Storage {component: Dram, tensors: [" + many(length + 1, "T{{i}}") + "]}"
    leaves = many(length, "!Compute {einsum: T{{i + 1}}, component: Mac}")
    return mapping(hold, *above, f"!Sequential {{nodes: [{leaves}]}}")


def sharing(einsums: int, holders: int) -> str:
    """Einsums that all read A, which has that many holders."""
    hold = "!Storage {component: Dram, tensors: [A, " + many(einsums, "T{{i}}") + "]}"
    again = many(holders - 1, "!Storage {component: Buffer, tensors: A}")
    leaves = many(einsums, "!Compute {einsum: T{{i}}, component: Mac}")
    return workload(many(einsums, "'T{{i}}[m] = A[m]'"), "rank_sizes: {M: 4}") + mapping(
        hold, again, f"!Sequential {{nodes: [{leaves}]}}"
    )


def kernel(name: str, limit: str, arithmetic: str) -> Case:
    nodes = mapping("!Storage {component: Global, tensors: [A, B]}", "!Compute {einsum: B, component: Core}")
    design = workload(f"'B[m] = {arithmetic}'", "rank_sizes: {M: 4}") + nodes
    return Case(name, limit, design, ["emit", A100, "d.yaml", "-o", "out"])


def distribution(name: str, limit: str, fields: str) -> Case:
    holder = f"!Storage {{component: Fragments, tensors: [A], distribution: {{{fields}}}}}"
    return Case(name, limit, COPY + mapping(holder), ["describe", A100, "d.yaml"])


WORKLOADS = [
    Case("einsums", "limit of 10000 einsums", chain(10_001)),
    Case("accesses", "limit of 64 tensor accesses", workload("'B[m] = " + "A[m] " * 64 + "'")),
    Case("rank variables", "limit of 32 rank variables", with_index(repeated(33, "v{{i}} + ") + "0")),
    Case("ranks", "limit of 32 ranks", with_index("m" + repeated(32, ", R{{i}}: m"))),
    Case("divisions", "limit of 32 divisions", with_index("m" + repeated(33, " % {{1000 - i}}"))),
    Case("a rank's size", QUANTITY, workload("'B[m] = A[m]'", "rank_sizes: {M: 2**48 + 1}")),
    Case("a coefficient", QUANTITY, with_index("2**40 * (2**40 * m)")),
    Case("a width", QUANTITY, COPY.replace("All: 8", "All: 2**48 + 1")),
    Case("instances", QUANTITY, workload("'B[m] = A[m]'", "n_instances: 2**48 + 1")),
    Case(
        "comparisons",
        "limit of 1000 comparisons",
        workload("'B[m] = A[m]'", "iteration_space_shape: {m: 'm" + ", m" * 50 + " < 1" + ", 1" * 50 + "'}"),
    ),
    Case(
        "constraints",
        "limit of 1000 constraints",
        workload("'B[m] = A[m]'", "iteration_space_shape: {m: [" + many(1001, "'m < {{i + 1}}'") + "]}"),
    ),
    Case(
        "constraints of many einsums",
        STEPS,
        workload(
            many(10_000, "'T{{i + 1}}[m] = T{{i}}[m]'"),
            "iteration_space_shape: {m: [" + many(200, "'m < {{i + 1}}'") + "]}",
        ),
    ),
    Case(
        "renames",
        "limit of 64 renames",
        workload("{einsum: 'B[m] = A[m]', renames: { " + many(65, "r{{i}}: A") + "}}"),
    ),
    Case(
        "levels of tiles",
        "limit of 8 levels",
        workload("'B[m] = A[m]'", "layouts: {A: {tiles: [" + many(9, "{parts: {M: 1} }") + "]}}"),
    ),
    Case(
        "a layout's span",
        QUANTITY,
        workload("'B[m] = A[m]'", "rank_sizes: {M: 4}, layouts: {A: {strides: {M: 2**48}}}"),
    ),
    Case("many wide einsums", STEPS, workload(many(600, "'T{{i}}[a] = " + WIDE * 63 + "'"))),
    Case("many tensors", STEPS, workload(many(10_000, "'T{{i}}[m] = " + OWN_INPUTS + "'"))),
    Case("a tensor's name", NAME, workload("'" + "N" * 257 + "[m] = A[m]'")),
    kernel(
        "terms of a kernel",
        "limit of 1000 terms",
        "A[m] + " + "+".join(["(" + "+".join("m" * 40) + ")"] * 40),
    ),
    kernel("brackets of a kernel", "limit of 64 brackets", "(" * 65 + "A[m]" + ")" * 65),
    kernel("operations of a kernel", "limit of 128 operations", "A[m]" + " + m" * 200),
    kernel("a long right-hand side", "limit of 65536 bytes", "A[m] +" + " " * 65_536 + "1"),
]

ARCHITECTURES = [
    Case("components", "limit of 256 components", COPY + arch(many(257, "!Container {name: C{{i}} }"))),
    Case(
        "dimensions",
        "limit of 256 dimensions",
        COPY + arch("!Container {name: C, spatial: [" + many(257, "{name: D{{i}}, fanout: 1}") + "]}"),
    ),
    Case("a component's name", NAME, COPY + arch(memory("N" * 257), MAC)),
    Case(
        "a fanout",
        QUANTITY,
        COPY + arch("!Container {name: C, spatial: [{name: D, fanout: 2**48 + 1}]}", MAC),
    ),
    Case(
        "actions",
        "limit of 32 actions",
        COPY + arch(memory("M", "actions: [" + many(33, "{name: a{{i}} }") + "]")),
    ),
    Case(
        "terms of a latency",
        "limit of 1000 terms",
        COPY + arch(memory("M", "total_latency: sum(read_actions for i in range(2000))"), MAC),
    ),
    Case("components of many einsums", STEPS, chain(10_000) + arch(many(255, memory("M{{i}}")), MAC)),
    Case(
        "containers of many einsums",
        STEPS,
        chain(10_000) + arch(many(255, "!Container {name: C{{i}} }"), MAC),
    ),
    Case(
        "dimensions of many einsums",
        STEPS,
        chain(10_000)
        + arch("!Container {name: C, spatial: [" + many(256, "{name: D{{i}}, fanout: 1}") + "]}", MAC),
    ),
    Case(
        "latencies of many einsums",
        STEPS,
        chain(10_000) + arch(memory("M", "total_latency: sum(read_actions for i in range(400))"), MAC),
    ),
]

LOOP = "!Temporal {rank_variable: m, tile_shape: 1}"
MAPPINGS = [
    Case(
        "nested splits",
        "limit of 48",
        COPY + mapping("!Sequential {nodes: [" * 49 + COMPUTE + "]}" * 49),
        ON_TEACHING,
    ),
    Case(
        "buffers",
        "limit of 1048576",
        COPY + mapping("!Storage {component: Dram, tensors: A, buffers: 2**20 + 1}"),
        ON_TEACHING,
    ),
    Case(
        "a tile shape",
        QUANTITY,
        COPY + mapping("!Temporal {rank_variable: m, tile_shape: 2**48 + 1}"),
        ON_TEACHING,
    ),
    distribution("digits", "limit of 64 digits", "digits: {M: [" + "1, " * 65 + "]}"),
    distribution(
        "values per lane",
        "the limit is 1024",
        "digits: {M: [32, 64, 64]}, lanes: [M.0], registers: [M.1, M.2]",
    ),
    Case("loops", "more than 64 loops", COPY + mapping(HOLD, many(65, LOOP), COMPUTE), ON_TEACHING),
    Case("very many loops", STEPS, COPY + mapping(HOLD, many(150_000, LOOP), COMPUTE), ON_TEACHING),
    Case(
        "loops above many einsums",
        "more than 64 loops",
        chain(5000) + chain_mapping(5000, many(20_000, LOOP)),
        ON_TEACHING,
    ),
    Case("nested holders", "limit of 512", COPY + mapping(many(513, HOLD), COMPUTE), ON_TEACHING),
    Case("holders above many einsums", "limit of 1000000 pairs", sharing(2000, 500), ON_TEACHING),
]

CHAIN = str(ROOT / "bench/chain.yaml")
WITHIN = [
    Case("10,000 fused matmuls", "", "", ["evaluate", TEACHING, CHAIN, "--set", "LENGTH=10000", "--json"]),
    Case(
        "60 loops above 10,000 einsums",
        "",
        chain(10_000) + chain_mapping(10_000, many(60, LOOP)),
        ON_TEACHING,
    ),
    Case(
        "writing 10,000 einsums",
        "",
        chain(10_000) + chain_mapping(10_000),
        ["describe", TEACHING, "d.yaml", "-o", "o"],
    ),
    Case("500 holders above 1,900 einsums", "", sharing(1900, 500), ON_TEACHING),
]

CASES = [*WORKLOADS, *ARCHITECTURES, *MAPPINGS, *WITHIN]
