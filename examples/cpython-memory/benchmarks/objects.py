"""Many small instances, each with a tuple and a string."""


class Node:
    def __init__(self, number: int) -> None:
        self.name = f"node {number}"
        self.span = (number, number * 1.5)


nodes = [Node(number) for number in range(100_000)]
