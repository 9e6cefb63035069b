"""Usage: workload.py write|read|slice FOLDER STORE LAYOUT COMPRESSOR ROWS"""

import os
import sys

import bench_marks
import numpy
import zarr

COLUMNS = 4096
CHUNKS = {"rows": (64, COLUMNS), "tiles": (512, 512), "shards": (256, 256)}


def open_store(kind: str, folder: str, writing: bool) -> zarr.abc.store.Store:
    if kind == "zip":
        return zarr.storage.ZipStore(f"{folder}/a.zip", mode="w" if writing else "r")
    return zarr.storage.LocalStore(f"{folder}/a.zarr", read_only=not writing)


def write(folder: str, kind: str, layout: str, compressor: str, rows: int) -> int:
    # Few distinct values, so that there is something to compress.
    values = numpy.random.default_rng(0).integers(0, 64, (rows, COLUMNS), "uint8")
    data = values.astype("float32")
    with bench_marks.region(), open_store(kind, folder, True) as store:
        zarr.create_array(
            store,
            data=data,
            chunks=CHUNKS[layout],
            shards=(1024, COLUMNS) if layout == "shards" else None,
            compressors=zarr.codecs.ZstdCodec() if compressor == "zstd" else None,
        )
    return int(data.nbytes)


def read(folder: str, kind: str, columns: slice) -> int:
    with bench_marks.region(), open_store(kind, folder, False) as store:
        return int(zarr.open_array(store, mode="r")[:, columns].nbytes)


def main() -> None:
    operation, folder, kind, layout, compressor, rows = sys.argv[1:]
    if operation == "write":
        size = write(folder, kind, layout, compressor, int(rows))
    else:
        size = read(folder, kind, slice(64 if operation == "slice" else None))
    with open(os.environ.get("BENCH_METRICS", os.devnull), "a") as metrics:
        print("bytes_delivered", size, "B exact", file=metrics)


main()
