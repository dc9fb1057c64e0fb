"""What the tests of the Python package share. They compare it with the program that POLYFUSE names."""

import faulthandler
import importlib.util
import signal
import sys
import threading
import warnings

import polyfuse
from program import ROOT, ProgramTest

TEACHING = ROOT / "configs/arch/teaching.yaml"
MLP = [TEACHING, ROOT / "configs/examples/fused_mlp.yaml"]
MATMULS = [TEACHING, ROOT / "bench/two_matmuls.yaml"]
GPU_MATMUL = ROOT / "configs/gpu/matmul.yaml"
# For MATMULS: far more points than any test waits for.
ENDLESS = {"ROWS": range(1, 5000), "HIDDEN": range(1, 5000), "buffer_bytes": range(10**8, 10**8 + 99)}


def skip_without(*modules):
    for module in modules:
        if importlib.util.find_spec(module) is None:
            print(f"skipped, because {module} is not installed")
            sys.exit(77)


class PackageTest(ProgramTest):
    def setUp(self):
        super().setUp()
        catcher = warnings.catch_warnings()
        catcher.__enter__()
        self.addCleanup(catcher.__exit__, None, None, None)
        warnings.simplefilter("error", polyfuse.DesignWarning)

    def assert_ctrl_c_ends(self, work, when=lambda: True):
        """Another Python thread keeps pressing the keys, which it can do only while the GIL is released.

        Python itself looks at signals once when a call returns. So that this cannot pass for an interrupt,
        the handler raises only when it is run several times in a row from within one call.
        """
        places = []
        ended = threading.Event()

        def handle(_, frame):
            places.append((frame, frame.f_lasti))
            if places[-3:] == places[-1:] * 3 and not ended.is_set():
                ended.set()
                raise KeyboardInterrupt

        def press():
            while not ended.wait(0.02):
                if when():
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, handle))
        presser = threading.Thread(target=press)
        presser.start()
        faulthandler.dump_traceback_later(100, exit=True)
        try:
            with self.assertRaises(KeyboardInterrupt) as caught:
                work()
        finally:
            faulthandler.cancel_dump_traceback_later()
            ended.set()
            presser.join()
        return caught.exception
