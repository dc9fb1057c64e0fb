"""Off-chip traffic against buffer size, for fused and unfused attention. usage: attention.py [PICTURE]"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import polyfuse

table = polyfuse.sweep(
    polyfuse.CONFIGS / "arch/teaching.yaml",
    Path(__file__).with_name("attention.yaml"),
    vary={"FUSED": [False, True], "QUERIES": "4..4096*2", "KEYS": [16, 64]},
    settings={"buffer_bytes": 2**30},  # All points fit, and each one's peak is the size that it needs.
)
table["buffer"] = table["Buffer.peak_bits"] / 8 / 2**10
table["traffic"] = (table["Dram.read_bits"] + table["Dram.write_bits"]) / 8 / 2**20

figure, axes = plt.subplots(figsize=(6.4, 4), layout="constrained")
for fused, points in table.sort_values("buffer").groupby("FUSED"):
    front = points[points["traffic"] < points["traffic"].cummin().shift(fill_value=float("inf"))]
    label = "fused" if fused else "unfused"
    axes.step(front["buffer"], front["traffic"], "o-", where="post", label=label)
    print(label, front[["QUERIES", "buffer", "traffic"]].round(1).to_string(index=False), sep="\n")
axes.set(xscale="log", yscale="log", xlabel="Buffer (KiB)", ylabel="Least off-chip traffic (MiB)")
axes.set_title("One head of causal attention over 4,096 tokens")
axes.grid(alpha=0.3)
axes.legend()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "attention.png", dpi=110)
