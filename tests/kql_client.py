"""KQL over Kusto's REST protocol, with no SDK."""

import json

from harness import Response


def ask(server, database, query, parameters=None, route="/v2/rest/query"):
    request = {"db": database, "csl": query, "properties": {"Parameters": parameters or {}}}
    headers = {"Authorization": f"Bearer {server.key}"}
    return server.request("POST", route, request, headers)


def tables(reply, kind="PrimaryResult"):
    assert reply.status == 200 and not reply.json[-1]["HasErrors"], reply.text
    return [frame for frame in reply.json if frame.get("TableKind") == kind]


def rows(server, database, query, parameters=None):
    return tables(ask(server, database, query, parameters))[0]["Rows"]


def ask_as_sql(server, database, query):
    """The first result, or the error even if it came after some rows, as /api/sql would give it."""
    reply = ask(server, database, query)
    if reply.status != 200 or reply.json[-1]["HasErrors"]:
        failure = reply.json if reply.status != 200 else reply.json[-1]["OneApiErrors"][0]
        error = {"error": {"message": failure["error"]["@message"]}}
        return Response(max(reply.status, 400), reply.headers, json.dumps(error))
    table = tables(reply)[0]
    columns = [
        {"name": each["ColumnName"], "type": each["ColumnType"]} for each in table["Columns"]
    ]
    return Response(200, reply.headers, json.dumps({"columns": columns, "rows": table["Rows"]}))
