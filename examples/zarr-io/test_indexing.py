"""An ordinary pytest-benchmark suite, which knows nothing of bench."""

import numpy
import pytest
import zarr


@pytest.mark.parametrize("chunk", [64, 256])
def test_read_column(benchmark, chunk):
    data = numpy.arange(1024 * 1024).reshape(1024, 1024)
    array = zarr.create_array({}, data=data, chunks=(chunk, chunk))
    column = benchmark(lambda: array[:, 7])
    assert (column == data[:, 7]).all()
