"""Attributes, method calls and float arithmetic."""

import pyperf


class Particle:
    def __init__(self, place: float) -> None:
        self.place = place
        self.speed = 0.0

    def move(self, step: float) -> None:
        self.speed -= self.place * step
        self.place += self.speed * step


def swing() -> None:
    particles = [Particle(number / 7) for number in range(100)]
    for _ in range(200):
        for particle in particles:
            particle.move(0.01)


pyperf.Runner().bench_func("particles", swing)
