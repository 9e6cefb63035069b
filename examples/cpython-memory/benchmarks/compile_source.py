"""The parser and the compiler, on a source that no commit changes."""

FUNCTION = "def f{0}(a, b={0}):\n    return [a + n for n in range(b) if n % 3]\n"

compile("".join(FUNCTION.format(number) for number in range(2_000)), "made", "exec")
