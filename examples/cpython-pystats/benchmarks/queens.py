"""Recursion, lists and integer comparisons."""

import pyperf


def solutions(size: int, placed: list[int]) -> int:
    row, found = len(placed), 0
    if row == size:
        return 1
    for column in range(size):
        for other in range(row):
            if placed[other] == column or abs(placed[other] - column) == row - other:
                break
        else:
            found += solutions(size, [*placed, column])
    return found


pyperf.Runner().bench_func("queens", solutions, 7, [])
