"""Dictionaries, strings, unpacking and generators."""

from collections.abc import Iterator

import pyperf


def words(count: int) -> Iterator[tuple[str, int]]:
    for number in range(count):
        yield f"w{number * number % 997}", number % 5


def tally() -> None:
    weights: dict[str, int] = {}
    for word, weight in words(20_000):
        if word in weights:
            weights[word] += weight
        else:
            weights[word] = len(word)


pyperf.Runner().bench_func("words", tally)
