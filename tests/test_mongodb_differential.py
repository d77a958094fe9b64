"""Random filters, updates and pipelines give the same results and error codes as a real mongod.

PARALLAX_SEEDS=100-200 runs other seeds, and more of them.
"""

import math
import os
import random

import bson
import pytest
from mongo_harness import mongo_client, mongod
from mongo_pipelines import Pipelines

pytestmark = pytest.mark.slow

FIRST_SEED, LAST_SEED = map(int, os.environ.get("PARALLAX_SEEDS", "1-3").split("-"))
CASES_PER_SEED = 250
UNSUPPORTED = 115
CODEC = bson.CodecOptions(
    datetime_conversion=bson.DatetimeConversion.DATETIME_MS, unicode_decode_error_handler="replace"
)


def comparable(value, in_order=True):
    """Types and the order of fields count. The last digits of a double, and new ids, do not."""
    if isinstance(value, dict):
        is_new = lambda name: name == "_id" and is_recent_id(value[name])  # noqa: E731
        names = list(value) if in_order else sorted(value)
        return {"fields": [(n, is_new(n) or comparable(value[n], in_order)) for n in names]}
    if isinstance(value, list):
        return [comparable(element, in_order) for element in value]
    if isinstance(value, float) and math.isfinite(value):
        return f"double {value + 0.0:.14g}"
    return repr(value)


def is_recent_id(value):
    return isinstance(value, bson.ObjectId) and len(set(value.binary)) > 1


def outcome(database, command, in_order):
    reply = database.command(command, check=False, codec_options=CODEC)
    failure = reply if not reply["ok"] else next(iter(reply.get("writeErrors", [])), None)
    if failure:
        return {"code": failure["code"]}
    if "delete" in command:
        return {}
    if "cursor" in reply:
        return {"found": comparable(reply["cursor"]["firstBatch"], in_order)}
    return {name: comparable(reply[name]) for name in ("n", "nModified", "values") if name in reply}


def load(collection, documents):
    return [
        {"delete": collection, "deletes": [{"q": {}, "limit": 0}]},
        {"insert": collection, "documents": documents},
    ]


def find(collection="things", **options):
    return {"find": collection, "batchSize": 10_000} | options


def aggregate(pipeline):
    return {"aggregate": "things", "pipeline": pipeline, "cursor": {"batchSize": 10_000}}


def filters(make):
    query = make.one(*[make.filter] * 6, lambda: {"$jsonSchema": make.schema()})
    options = {"filter": query, "sort": {"_id": 1}, "projection": {"_id": 1}}
    return [find("things", **options), find("indexed", **options)]


def sorts(make):
    return [find(sort=make.order() | {"_id": 1}, projection={"_id": 1})]


def distinct_values(make):
    return [{"distinct": "things", "key": make.path("0"), "query": make.one({}, make.filter)}]


def projections(make):
    path = make.path()
    positional = {"filter": {path: make.operators(0)}, "projection": {f"{path[0]}.$": 1}}
    return [find(**make.one(positional, *[lambda: {"projection": make.find_projection()}] * 4))]


def computing(fields, expression):
    start = [{"$limit": 1}, {"$replaceWith": {"$literal": fields}}]
    return aggregate([*start, {"$project": {"result": expression}}])


def expressions(make):
    fields = {}
    return [computing(fields, make.expression("any", make.one(1, 1, 2), fields))]


def stages(make):
    return [aggregate(make.stages())]


def pipelines(make):
    return [aggregate(make.pipeline())]


def updating(make, change):
    query = make.one({}, {}, lambda: make.filter(1), lambda: {make.path(): make.operators()})
    can_match = "[]" not in str(query)  # Otherwise MongoDB may forget the filter's equalities.
    statement = {"q": query, "u": change, "upsert": make.chance(0.3) and can_match}
    if "$[x]" in str(change):
        statement["arrayFilters"] = [{make.one("x", "x.a"): make.operators()}]
    update = {"update": "changing", "updates": [statement]}
    return [*load("changing", make.documents(1)), update, find("changing", sort={"_id": 1})]


def updates(make):
    replacement = lambda: make.object() | make.maybe(_id=make.small)  # noqa: E731
    by_pipeline = lambda: [make.reshaping(), {"$set": {"z": 1}}]  # noqa: E731
    return updating(make, make.one(*[make.modifiers] * 8, replacement, by_pipeline))


def malformed(make):
    fields = {}
    return make.one(
        lambda: [find(filter=make.spoil(make.filter()))],
        lambda: [find(filter={"$jsonSchema": make.spoil(make.schema(1))})],
        lambda: [find(projection=make.spoil(make.find_projection()))],
        lambda: [computing(fields, make.spoil(make.expression("any", 1, fields)))],
        lambda: [aggregate([make.spoil(make.stages()[0]), {"$count": "n"}])],
        lambda: updating(make, make.spoil(dict([make.modifier()]))),
    )


KINDS = [filters, sorts, distinct_values, projections, expressions, stages, pipelines]
KINDS += [updates, malformed]


def disagreements(databases, kind, seed):
    make = Pipelines(random.Random(f"{kind.__name__} {seed}"))
    things = make.documents(25)
    setup = load("things", things) + load("indexed", things) + load("other", make.documents(8))
    for commands in [setup] + [kind(make) for _ in range(CASES_PER_SEED)]:
        # MongoDB may put a field that one stage removes, and a later one adds, where it used to be.
        # It takes the fields of an upsert from the filter in the order of a hash table.
        in_order = kind is not pipelines and "'upsert': True" not in str(commands)
        ours, theirs = ([outcome(db, each, in_order) for each in commands] for db in databases)
        if ours != theirs and {"code": UNSUPPORTED} not in ours:
            yield commands, ours, theirs


def without_codes(outcomes):
    return ["refused" if "code" in each else each for each in outcomes]


@pytest.fixture(scope="module")
def databases(server, tmp_path_factory):
    with mongo_client(server) as ours, mongod(tmp_path_factory.mktemp("mongod")) as theirs:
        # Its other engine has different codes for some errors, and is chosen query by query.
        theirs.admin.command("setParameter", internalQueryFrameworkControl="forceClassicEngine")
        # Only ours, since an index changes some of MongoDB's own results.
        for path in ["a", "b", "a.a", "b.c", "c.0"]:
            ours.differential.indexed.create_index(path)
        yield ours.differential, theirs.differential


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_mongod(databases, kind, seed):
    other_codes = []
    for commands, ours, theirs in disagreements(databases, kind, seed):
        assert without_codes(ours) == without_codes(theirs), commands
        other_codes.append((commands, ours, theirs))
    # A command with several faults may be refused for another of them.
    assert len(other_codes) <= (5 if kind is malformed else 2), other_codes
