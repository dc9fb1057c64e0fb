"""Uses an installed package, from a folder outside the checkout and without Dask."""

import subprocess
import sys
from pathlib import Path

import polyfuse

package = Path(polyfuse.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
version = subprocess.check_output([Path(sys.prefix, "bin/polyfuse"), "--version"], text=True)
assert version == f"polyfuse {polyfuse.__version__}\n", version

mlp = [polyfuse.CONFIGS / "arch/teaching.yaml", polyfuse.CONFIGS / "examples/fused_mlp.yaml"]
assert round(polyfuse.evaluate(mlp).energy * 1e9) == 726
assert polyfuse.sweep(mlp, vary={"buffer_bytes": [2048, 4096]})["fits"].tolist() == [False, True]

polyfuse.emit(polyfuse.CONFIGS / "gpu/matmul.yaml", folder="kernels")
assert "__global__" in Path("kernels/matmul.cu").read_text()
print(f"On Python {sys.version.split()[0]}, the package evaluates, sweeps and emits.")
