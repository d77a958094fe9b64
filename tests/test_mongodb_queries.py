"""What a comparison with mongod cannot show: limits, refusals, spilling, time and chance."""

import datetime

import pytest
from bson import DBRef, Regex, Timestamp
from mongo_harness import mongo_client
from pymongo.errors import OperationFailure


@pytest.fixture(scope="module")
def client(server):
    with mongo_client(server) as connected:
        yield connected


@pytest.fixture
def things(client, request):
    collection = client.queries[request.node.name.replace("$", "")[:100]]
    collection.insert_one({"_id": 0, "text": "a" * 40 + "b", "n": 3})
    return collection


def refusal(action):
    with pytest.raises(OperationFailure) as caught:
        list(action())
    return caught.value.code, caught.value.details["errmsg"]


def computed(things, expression, **options):
    return next(things.aggregate([{"$project": {"r": expression}}], **options))["r"]


def numbers(count):
    return [{"$project": {"i": {"$range": [0, count]}}}, {"$unwind": "$i"}]


def folding(count, step):
    return {"$reduce": {"input": {"$range": [0, count]}, "initialValue": "$text", "in": step}}


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        ("$where", {"$match": {"$where": "true"}}),
        ("$text", {"$match": {"$text": {"$search": "a"}}}),
        ("$geoWithin", {"$match": {"a": {"$geoWithin": {}}}}),
        ("$function", {"$set": {"a": {"$function": {}}}}),
        ("$median", {"$group": {"_id": 0, "a": {"$median": {}}}}),
        ("$setWindowFields", {"$setWindowFields": {}}),
        ("$meta", {"$sort": {"a": {"$meta": "textScore"}}}),
        ("object", {"$set": {"a": {"$convert": {"input": "$$ROOT", "to": 2, "onError": 0}}}}),
    ],
)
def test_what_is_not_offered_is_refused_by_name(things, name, stage):
    code, message = refusal(lambda: things.aggregate([stage]))
    assert code == 115
    assert name in message


@pytest.mark.parametrize(
    ("code", "expression"),
    [
        (146, {"$range": [0, 2**31 - 1]}),
        (146, folding(40, {"$concat": ["$$value", "$$value"]})),
        (15, folding(100_000, ["$$value"])),
        (51156, {"$regexMatch": {"input": "$text", "regex": "^(a+)+$"}}),
    ],
    ids=["range", "doubling", "nesting", "backtracking"],
)
def test_an_expression_that_runs_away_is_stopped(things, code, expression):
    assert refusal(lambda: [computed(things, expression)])[0] == code


def test_long_loops_and_lists_are_within_the_limits(things):
    appending = {"$concat": ["$$value", "0123456789" * 3]}  # It makes 135 MB on the way.
    assert computed(things, {"$strLenBytes": folding(3000, appending)}) == 41 + 90_000
    assert things.count_documents({"n": {"$in": list(range(600_000))}}) == 1
    assert refusal(lambda: things.find({"n": {"$in": [Regex("a")] * 30_000}}))[0] == 146


@pytest.mark.slow
def test_an_expression_has_a_time_limit(things):
    inner = {"$reduce": {"input": "$$all", "initialValue": 0, "in": 0}}
    outer = {"$map": {"input": "$$all", "in": inner}}
    endless = {"$let": {"vars": {"all": {"$range": [0, 1_000_000]}}, "in": outer}}
    assert refusal(lambda: [computed(things, endless)])[0] == 50


def test_sorts_groups_and_facets_spill_unless_forbidden(things):
    wide = [*numbers(1200), {"$set": {"pad": "x" * 100_000}}]
    ends = {"$group": {"_id": 0, "first": {"$first": "$i"}, "n": {"$sum": 1}}}
    by_remainder = {"$group": {"_id": {"$mod": ["$i", 1100]}, "pad": {"$last": "$pad"}}}
    by_remainder["$group"] |= {"i": {"$push": "$i"}}
    facets = {"$facet": {"all": [{"$count": "n"}], "last": [{"$skip": 1199}, {"$unset": "pad"}]}}
    for stages, expected in [
        ([{"$sort": {"i": -1}}, ends], [{"_id": 0, "first": 1199, "n": 1200}]),
        (
            [by_remainder, {"$unset": "pad"}, {"$sort": {"_id": 1}}],
            [{"_id": i, "i": list(range(i, 1200, 1100))} for i in range(1100)],
        ),
        ([facets], [{"all": [{"n": 1200}], "last": [{"_id": 0, "i": 1199}]}]),
    ]:
        assert list(things.aggregate(wide + stages)) == expected
        assert refusal(lambda s=stages: things.aggregate(wide + s, allowDiskUse=False))[0] == 292
    top = [{"$sort": {"i": -1}}, {"$skip": 1}, {"$limit": 1}, {"$unset": "pad"}]
    assert list(things.aggregate(wide + top, allowDiskUse=False)) == [{"_id": 0, "i": 1198}]


def test_a_lookup_finds_the_same_with_an_index_as_without(things):
    other = things.database.looked_up
    other.insert_many([{"_id": i, "k": [i % 7, i % 3]} for i in range(40)])
    ids = {"$project": {"_id": "$i", "found": {"$setUnion": "$found._id"}}}
    joined = {"from": other.name, "as": "found", "localField": "i", "foreignField": "k"}
    expected = [
        {"_id": k, "found": [i for i in range(40) if k in (i % 7, i % 3)]} for k in range(8)
    ]
    assert list(things.aggregate([*numbers(8), {"$lookup": joined}, ids])) == expected
    other.create_index("k")
    assert list(things.aggregate([*numbers(8), {"$lookup": joined}, ids])) == expected


def test_a_late_match_spares_the_stages_before_it(things):
    things.insert_one({"_id": 1, "n": 0})
    inverse = {"$set": {"inverse": {"$divide": [3, "$n"]}}}
    late = {"$match": {"n": {"$ne": 0}, "inverse": 1}}
    assert [found["_id"] for found in things.aggregate([inverse, late])] == [0]


def test_a_lookup_takes_stored_values_literally(things):
    other = things.database.literal
    keys = [{"$gt": ""}, Regex("."), "$text", "plain"]
    other.insert_many([{"_id": i, "k": key} for i, key in enumerate(keys)])
    by_field = {"localField": "k", "foreignField": "k"}
    by_variable = {"let": {"v": "$k"}, "pipeline": [{"$match": {"$expr": {"$eq": ["$k", "$$v"]}}}]}
    for join in [by_field, by_variable]:
        for i in range(len(keys)):
            lookup = {"$lookup": {"from": other.name, "as": "found"} | join}
            found = next(other.aggregate([{"$match": {"_id": i}}, lookup]))["found"]
            assert [document["_id"] for document in found] == [i]


def test_variables_time_and_chance(things):
    assert computed(things, {"$add": ["$n", "$$k"]}, let={"k": {"$add": [1, 1]}}) == 5
    stamps = {"$currentDate": {"date": True, "stamp": {"$type": "timestamp"}}}
    stamped = things.find_one_and_update({}, stamps, return_document=True)
    assert isinstance(stamped["stamp"], Timestamp)
    assert datetime.timedelta() <= computed(things, "$$NOW") - stamped["date"]
    assert abs(stamped["stamp"].as_datetime().replace(tzinfo=None) - stamped["date"]).seconds < 2

    sample = [d["i"] for d in things.aggregate([*numbers(1000), {"$sample": {"size": 50}}])]
    assert len(set(sample)) == 50
    assert max(sample) > 500 > min(sample)
    for half in [{"$sampleRate": 0.5}, {"$expr": {"$lt": [{"$rand": {}}, 0.5]}}]:
        assert 300 < len(list(things.aggregate([*numbers(1000), {"$match": half}]))) < 700


def test_references_documents_and_a_nested_positional_projection(things):
    lines = [7, {"sku": "a", "n": 1}, {"sku": "b", "n": 2}]
    things.insert_one({"_id": 1, "owner": DBRef("people", 5), "order": {"lines": lines, "x": 1}})
    assert things.find_one({"owner": DBRef("people", 5), "owner.$id": 5}, {"_id": 1}) == {"_id": 1}
    found = things.find_one({"order.lines.sku": "b"}, {"order.lines.n.$": 1, "_id": 0})
    assert found == {"order": {"lines": [{"n": 2}]}}
    given = things.database.aggregate([{"$documents": [{"a": 2}, {"a": 1}]}, {"$sort": {"a": 1}}])
    assert list(given) == [{"a": 1}, {"a": 2}]
