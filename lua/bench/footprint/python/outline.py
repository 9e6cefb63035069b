"""Reads a JSON list of Python files, and prints the digests of each: of its functions, and of all else.

Comments and layout do not count. A file that cannot be parsed gives false.
"""

from __future__ import annotations

import ast
import hashlib
import json
import sys
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def digest(words: str) -> str:
    return hashlib.sha256(words.encode("utf-8", "backslashreplace")).hexdigest()[:16]


def take_docstrings(tree: ast.AST) -> list[str]:
    docstrings = []
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.ClassDef, *FUNCTIONS)):
            docstring = ast.get_docstring(node, clean=False)
            docstrings.append(repr(docstring))
            if docstring is not None:
                del node.body[0]
    return docstrings


def take_bodies(node: ast.AST, scope: str, found: list[dict[str, Any]]) -> None:
    """What is nested in a function belongs to that."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, FUNCTIONS):
            first = min(one.lineno for one in [child, *child.decorator_list])
            body = digest("".join(map(ast.dump, child.body)))
            place = {"first": first, "last": child.end_lineno}
            found.append({"name": scope + child.name, "digest": body, **place})
            # A generator can be called and never run, which ends if it loses its yields.
            yields = (ast.Yield, ast.YieldFrom)
            count = sum(isinstance(one, yields) for one in ast.walk(child))
            child.body = [ast.Pass()] * count
        elif isinstance(child, ast.ClassDef):
            take_bodies(child, scope + child.name + ".", found)
        else:
            take_bodies(child, scope, found)


def outline(path: str) -> dict[str, Any] | bool:
    try:
        with open(path, "rb") as file:
            source = file.read()
        compile(source, path, "exec", dont_inherit=True)  # some mistakes parse
        tree = ast.parse(source)
        docstrings = digest("".join(take_docstrings(tree)))
        functions: list[dict[str, Any]] = []
        take_bodies(tree, "", functions)
        rest = digest(ast.dump(tree))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return False
    return {"rest": rest, "docstrings": docstrings, "functions": functions}


if __name__ == "__main__":
    json.dump([outline(path) for path in json.load(sys.stdin)], sys.stdout)
