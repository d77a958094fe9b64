"""Previews of data flow scripts, with shorthands for tests of the language."""

import json
import re

from harness import Response

COLUMNS, DOCUMENTS = "storeType: 'olap'", "format: 'document'"
INPUTS = re.compile(r"(?m)^(\w[\w@]*(?:, [\w@]+)*) \w+\(")


def written_out(script):
    """Bare expressions become the columns of one row. A stream with no step is that container."""
    if "~>" not in script:
        script = (
            f"one aggregate(rows = count()) ~> row row select(mapColumn(\n{name_each(script)}))"
        )
        script += " ~> out"
    steps = re.findall(r"~> (\w+)", script)
    named = {name.split("@")[0] for names in INPUTS.findall(script) for name in names.split(", ")}
    for name in sorted(named - set(steps)):
        script += f"\nsource(container: '{name}') ~> {name}"
    return script, steps[-1]


def name_each(expressions):
    return ",\n".join(f"c{i} = {line}" for i, line in enumerate(expressions.splitlines()))


def preview(server, database, script, store=COLUMNS, **more):
    script, step = written_out(script)
    source = f"store: 'cosmosDB', systemColumns: false, {store}, container:"
    request = {"database": database, "script": script.replace("container:", source), "step": step}
    return server.api("flows/preview", request | {"rows": 10_000} | more)


def preview_as_sql(server, database, script):
    """What the analytical store gives, with any marker as a last cell. Documents must agree."""
    reply = preview(server, database, script)
    if reply.status != 200 or "~>" not in script:
        return reply
    documents = preview(server, database, script, DOCUMENTS)
    if documents.status != 200 or in_any_order(documents.json) != in_any_order(reply.json):
        return Response(500, reply.headers, f"{reply.text}\nbut from documents:\n{documents.text}")
    if "markers" not in reply.json:
        return reply
    rows = [
        [*row, mark] for row, mark in zip(reply.json["rows"], reply.json["markers"], strict=True)
    ]
    return Response(200, reply.headers, json.dumps(reply.json | {"rows": rows}))


def in_any_order(result):
    return result["columns"], sorted(json.dumps(row, sort_keys=True) for row in result["rows"])
