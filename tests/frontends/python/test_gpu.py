"""These run on the stand-in for CUDA, which ctest puts on the library path."""

import numpy as np
import wholestep as ws
import wholestep.numpy as wnp


class Lender:
    """Another library's array, which shows only DLPack."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()


def test_results_stay_on_the_card_and_pass_by_dlpack():
    step = ws.compile(lambda x: 2 * wnp.roll(x, 1), device="cuda")
    start = np.arange(6.0)
    first = step(start)
    assert first.device == "cuda"
    assert first.__dlpack_device__() == (2, 0)
    lent = Lender(first)
    del first
    np.testing.assert_array_equal(step(lent), 4 * np.roll(start, 2))
    assert float(ws.compile(wnp.sum)(lent)) == 30
