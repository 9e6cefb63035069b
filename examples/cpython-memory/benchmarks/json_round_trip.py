"""Dictionaries and lists, written as JSON and read back."""

import json

rows = [{"id": number, "tags": [str(number), "row"]} for number in range(30_000)]
assert json.loads(json.dumps(rows)) == rows
