"""Documents that are hard to put in columns, and what every reader must make of them."""

import json

from deltalake import DeltaTable

NAMES = [
    *["Name", "name", "NAME", "É", "é", "Straße", "STRASSE", "Adi", "Ad\u0131", "AD\u0130"],
    *["a.b", "a b", "a_b", "", " ", "名前", "\u05e9\u05dd", "😀", "x\ty\n", "\0", "a\\b", "a/b"],
    *['q"`', "it's", "[x]", "{(,;=:)}", "*", "%41", "$x", "1", "select", "list", "element"],
    *["_sequence", "_residual", "_metadata", "_overflow", "_change_type", "__delta_rs_path"],
    *["__delta_internal_is_row_deleted", "_tmp_metadata_row_index", "__delta_rs_file_id__"],
]


def nested(levels, leaf, wrap):
    for _ in range(levels):
        leaf = wrap(leaf)
    return leaf


DOCUMENTS = [
    {"id": "names", "inner": dict.fromkeys(NAMES, "x")} | {name: n for n, name in enumerate(NAMES)},
    {"id": "first", "price": 5, "late": None, "big": 2**63 - 1, "tags": [], "none": {}},
    {"id": "second", "price": 5.5, "late": "now", "big": -(2**63), "tags": ["a", None]},
    {"id": "third", "price": "free", "wide": 2**60 + 1, "tags": ["b", 1, {"c": [True]}]},
    {"id": "fourth", "price": {"net": 1}, "wide": 0.5, "grid": [[1, 2], [], [None], ["x"]]},
    {
        "id": "fifth",
        "price": [1],
        "wide": 10**30 + 1,
        "lines": [{"sku": 1}, {}, None, {"sku": "b"}],
    },
    {"id": "objects", "deep": nested(128, 1, lambda inner: {"d": inner})},
    {"id": "arrays", "deep": nested(128, 1, lambda inner: [inner])},
]

# The filter has a reader parse the files' statistics.
WHOLE_TABLE = "SELECT * FROM c WHERE id > 'a'"


def load_awkward(server, database, container, representation):
    """Leaves a table that has DOCUMENTS and a deletion vector, and gives its location."""
    server.load(database, container, [])
    done = server.run("lake", "representation", f"{database}/{container}", representation)
    assert done.returncode == 0, done.stderr
    server.load(database, container, [*DOCUMENTS, {"id": "gone"}])
    server.flush(database, container)
    server.cosmos("DELETE", f"/dbs/{database}/colls/{container}/docs/gone", partition=["gone"])
    return server.flush(database, container)["location"]


def rebuild(location, rows, representation):
    """The documents, by id, from the rows of WHOLE_TABLE. It follows docs/schema.md alone."""
    schema = json.loads(DeltaTable(location).schema().to_json())
    wraps = representation == "full-fidelity"

    def value_of(cell, kind, patch, is_wrapper):
        if is_wrapper:
            [field] = [each for each in kind["fields"] if cell[each["name"]] is not None]
            if field["name"] == "NULL":
                return None
            return value_of(cell[field["name"]], field["type"], patch, False)
        if isinstance(cell, list):
            patches = dict(zip(patch[::2], patch[1::2], strict=True)) if patch else {}
            return [
                patches.get(n)
                if each is None
                else value_of(each, kind["elementType"], patches.get(n), wraps)
                for n, each in enumerate(cell)
            ]
        if not isinstance(cell, dict):
            return cell if patch is None else patch
        properties = dict(patch or {})
        for field in kind["fields"]:
            key = field["metadata"].get("parallax.property", field["name"])
            if (inner := cell.get(field["name"])) is not None:
                is_wrapper = wraps and isinstance(inner, dict)
                properties[key] = value_of(inner, field["type"], properties.get(key), is_wrapper)
        return properties

    documents = {}
    for row in rows:
        cells = dict(zip((field["name"] for field in schema["fields"]), row, strict=True))
        residual = json.loads(cells.pop("_residual") or "{}")
        for system in ("_rid", "_ts", "_etag", "_sequence"):
            del cells[system]
        documents[cells["id"]] = value_of(cells, schema, residual, False)
    return documents
