"""Random expressions, projections and pipelines of MongoDB's aggregation language."""

from bson import Decimal128, Regex
from mongo_values import NAMES, PATTERNS, Values

# For each kind of result, its operators with the kinds of their arguments. An argument with a name
# is a field of an object; one that ends in ? may be left out.
SIGNATURES = {
    "number": """
        add number number number?; add date small; subtract number number; subtract date date
        subtract date number; multiply number number number?; divide number number
        mod number number; abs number; ceil finite; floor finite; round number small?
        trunc number small?; sqrt real; exp small; ln real; log10 real; log real real
        pow real small; sin real; acos real; atanh real; atan2 real real; degreesToRadians real
        bitAnd small small; bitOr small small; bitXor small small small; bitNot small
        sum numbers; sum number any; avg numbers; stdDevPop numbers; stdDevSamp numbers
        toDouble any; toDecimal any; toLong any; toInt any; toInt number; toDecimal number
        dateDiff startDate:date endDate:date unit:unit timezone:zone? startOfWeek:weekday?
    """,
    "small": """
        size array; strLenCP word; strLenBytes word; cmp any any; strcasecmp word word
        indexOfArray array small small? small?; indexOfCP word word small? small?
        indexOfBytes word word small? small?; bsonSize object; binarySize word; tsSecond any
        year date; month date:date timezone:zone; dayOfMonth date:date timezone:zone?
        hour date:date timezone:zone; minute date; second date; millisecond date; dayOfYear date
        dayOfWeek date; week date; isoWeek date; isoDayOfWeek date; isoWeekYear date
    """,
    "boolean": """
        eq any any; ne any any; lt any any; lte any any; gt number number; gte any any
        and boolean any; or boolean any; not any; in small array; isArray any; isNumber any
        setEquals array array; setIsSubset array array; allElementsTrue array; toBool any
        anyElementTrue array; regexMatch input:word regex:pattern
        regexMatch input:word regex:source options:flags?
    """,
    "word": """
        concat word word word?; toLower word; toUpper number; substrBytes word small small
        substrCP word small small; trim input:word chars:word?; ltrim input:word chars:word?
        rtrim input:word chars:word?; replaceOne input:word find:word replacement:word
        replaceAll input:word find:part replacement:word; type any; toString scalar
        replaceAll input:word find:separator replacement:word; toString number
        dateToString date:date format:format? timezone:zone? onNull:word?
    """,
    "date": """
        toDate scalar; toDate day; dateAdd startDate:date unit:unit amount:small timezone:zone?
        dateSubtract startDate:date unit:unit amount:small timezone:zone?
        dateTrunc date:date unit:unit binSize:small? timezone:zone? startOfWeek:weekday?
        dateFromString dateString:day timezone:zone? onError:word? onNull:word?
        dateFromString dateString:day format:reading timezone:zone?
        dateFromParts year:year month:small? day:small? hour:small? second:small? timezone:zone?
        dateFromParts isoWeekYear:year isoWeek:small? isoDayOfWeek:small? millisecond:small?
    """,
    "array": """
        concatArrays array array; slice array small small?; reverseArray array; split word word
        split word separator; range small small small?; setUnion array array
        setDifference array array; setIntersection array array; objectToArray object
        firstN input:array n:small; lastN input:array n:small; minN input:numbers n:small
        maxN input:numbers n:small; regexFindAll input:word regex:pattern
    """,
    "object": """
        mergeObjects object object; arrayToObject pairs; regexFind input:word regex:pattern
        dateToParts date:date timezone:zone? iso8601:boolean?
    """,
    "any": """
        arrayElemAt array small; first array; last array; min array; max any any
        ifNull any any any?; cond boolean any any; cond if:any then:any else:any
        getField field:name input:object; toObjectId word
        convert input:scalar to:target onError:word? onNull:word?
    """,
}
OPERATORS = {
    kind: [entry.split() for entry in text.replace("\n", ";").split(";") if entry.strip()]
    for kind, text in SIGNATURES.items()
}
POOLS = {
    "unit": ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"],
    "zone": ["UTC", "America/New_York", "Europe/London", "Asia/Kolkata", "+05:45", "-03"],
    "weekday": ["monday", "Sat", "SUNDAY"],
    "format": ["%Y-%m-%d", "%H:%M:%S.%L %z %Z", "%G-W%V-%u %j %w %U %%", "%b %B", "%q"],
    "reading": ["%Y-%m-%d", "%m/%d/%Y", "%Y-%m-%dT%H:%M:%S.%L%z", "%B %d, %Y"],
    "day": [
        *["2021-03-14", "2021-03-14T02:30:00", "2021-11-07 01:30", "2020-02-29T23:59:59.5Z"],
        *["2021-02-30", "2018-03-03T12:00:00.123+0500", "07/04/2017", "July 4, 2017", "20170704"],
        *["2021-03-14T10", "Sun, 14 Mar 2021 10:00:00 EST", "March 2021", "4th Jul 2017 5:00 PM"],
    ],
    "year": [1999, 2020, 2021],
    "finite": [-1, 2.5, -1.5, 1e300, Decimal128("2.50"), Decimal128("-0.1")],
    "real": [-1, 0, 1, 2, 10, 0.5, 2.5, 1e300],
    "source": [source for source, _ in PATTERNS],
    "flags": ["i", "ms", "z"],
    "name": NAMES,
    # MongoDB breaks characters apart where it finds an empty match.
    "part": ["a", "ab", "é", " "],
    "separator": [Regex("a"), Regex("(b)|(x)"), Regex(r"\s+")],
    "target": ["double", "string", "bool", "date", "int", "long", "decimal", "objectId", 16],
    "boolean": [True, False],
}
ACCUMULATORS = ["sum", "avg", "min", "max", "first", "last", "push", "addToSet", "stdDevPop"]


class Pipelines(Values):
    def plain(self, kind):
        if kind in POOLS:
            return self.one(*POOLS[kind])
        pair = self.one(
            lambda: lambda: [self.one(*NAMES), self.scalar()],
            lambda: lambda: {"k": self.one(*NAMES), "v": self.scalar()},
        )
        special = {
            "any": self.value,
            "numbers": lambda: self.some(self.number),
            "pairs": lambda: self.some(pair),
        }
        return special[kind]() if kind in special else getattr(self, kind)()

    def expression(self, kind, depth, fields):
        """Its leaves are paths to values that it adds to `fields`. One may be of another kind."""
        if depth > 0 and (kind in OPERATORS or kind == "scalar"):
            kind = self.one(*OPERATORS) if kind in ("any", "scalar") else kind
            inner = lambda k: self.expression(k, depth - self.one(1, 2), fields)  # noqa: E731
            is_special = kind in ("any", "array") and self.chance(0.3)
            return self.special_form(inner) if is_special else self.call(kind, inner)
        is_wrong = "wrong" not in fields and self.chance(0.06)
        if is_wrong and self.chance(0.7):
            fields["wrong"] = self.value(1)
        if is_wrong:
            return "$wrong"
        name = f"f{len(fields)}"
        fields[name] = self.plain(kind)
        return f"${name}"

    def call(self, kind, argument):
        name, *parameters = self.rng.choice(OPERATORS[kind])
        given = [p.rstrip("?") for p in parameters if not p.endswith("?") or self.chance(0.5)]
        if ":" not in given[0]:
            return {f"${name}": [argument(p) for p in given]}
        return {f"${name}": {p.split(":")[0]: argument(p.split(":")[1]) for p in given}}

    def special_form(self, inner):
        test = lambda: {"$gt": ["$$this", inner("small")]}  # noqa: E731
        branch = lambda: {"case": inner("boolean"), "then": inner("any")}  # noqa: E731
        other = lambda: inner("any")  # noqa: E731
        return self.one(
            lambda: {"$map": {"input": inner("array"), "as": "x", "in": ["$$x.a", other()]}},
            lambda: {
                "$filter": {"input": inner("array"), "cond": test()}
                | self.maybe(limit=lambda: inner("small"))
            },
            lambda: {
                "$reduce": {
                    "input": inner("array"),
                    "initialValue": other(),
                    "in": self.one(["$$this", "$$value"], {"$max": ["$$value", "$$this"]}),
                }
            },
            lambda: {"$let": {"vars": {"x": other()}, "in": {"p": "$$x.a.b", "q": other()}}},
            lambda: {"$switch": {"branches": self.some(branch, 1)} | self.maybe(default=other)},
            lambda: {"$sortArray": {"input": inner("array"), "sortBy": self.element_order()}},
            lambda: {
                "$zip": {"inputs": [inner("array"), inner("array")]}
                | self.one({}, {"useLongestLength": True, "defaults": [7, 8]})
            },
            lambda: {"$setField": {"field": "a", "input": inner("object"), "value": other()}},
            lambda: {"$unsetField": {"field": "a", "input": inner("object")}},
        )

    def field(self):
        return "$" + self.path()

    def safe_expression(self):
        """Over any document, and it cannot fail: an optimiser may drop what is never used."""
        return self.one(
            *[self.field] * 5,
            *["$$ROOT", "$$REMOVE", "text"],
            lambda: {"$literal": self.value(1)},
            lambda: {"$type": self.field()},
            lambda: {self.one("$eq", "$lt", "$ifNull", "$max"): [self.field(), self.field()]},
            lambda: [self.field(), {"x": self.field()}],
        )

    def projection(self):
        flag = self.one(1, 1, 0)
        choices = [flag] * 6 + [self.safe_expression] * 3 * flag
        nested = lambda: {self.one(*NAMES): self.one(*choices)}  # noqa: E731
        fields = {self.path(): self.one(*choices, nested) for _ in range(self.one(1, 2, 2, 3))}
        return fields | self.one({}, {}, {}, {"_id": 0}, {"_id": 1}, {"_id": "$a"})

    def find_projection(self):
        special = lambda: self.one(  # noqa: E731
            {"$slice": self.one(self.small, [self.small(), 2])},
            {"$elemMatch": self.one(self.operators, lambda: self.filter(0))},
        )
        # MongoDB takes a $slice that collides with another path for the expression of that name.
        others = self.one({}, self.projection, self.projection)
        specials = {self.one("c", self.path): special() for _ in range(self.one(0, 1, 1, 2))}
        firsts = [path[0] for path in others | specials]
        return others | {
            p: v for p, v in specials.items() if firsts.count(p[0]) == 1 and p not in others
        }

    def whole_order(self, order):
        """MongoDB leaves ties in any order, so the whole document settles them."""
        return [{"$set": {"whole": "$$ROOT"}}, {"$sort": order | {"whole": 1}}, {"$unset": "whole"}]

    def accumulator(self):
        n = self.one(1, 2, 3)
        ranked = {"output": self.field(), "sortBy": {self.one(*NAMES): self.direction(), "_id": 1}}
        return self.one(
            *[lambda: {"$" + self.one(*ACCUMULATORS): self.field()}] * 6,
            *[{"$count": {}}, {"$sum": 1}, {"$mergeObjects": {"x": self.field()}}],
            {self.one("$firstN", "$lastN", "$minN", "$maxN"): {"input": self.field(), "n": n}},
            {self.one("$top", "$bottom"): ranked},
            {self.one("$topN", "$bottomN"): ranked | {"n": n}},
        )

    def group(self):
        pair = lambda: {"p": self.field(), "q": self.field()}  # noqa: E731
        key = self.one(None, self.field, self.field, pair, lambda: {"p": self.field()})
        outputs = {name: self.accumulator() for name in NAMES[: self.one(0, 1, 2)]}
        sets = {n: {"$setUnion": f"${n}"} for n, call in outputs.items() if "$addToSet" in call}
        return [{"$group": {"_id": key} | outputs}, {"$set": sets}, *self.whole_order({})]

    def lookup(self, depth):
        on = {"localField": self.path(), "foreignField": self.one("_id", self.path, self.path)}
        match = {"$match": {"$expr": {self.one("$eq", "$lt"): [self.field(), "$$v"]}}}
        correlated = {"let": {"v": self.field()}, "pipeline": [match, *self.stages(depth - 1)]}
        return {"from": "other", "as": self.path()} | self.one(on, on, correlated, on | correlated)

    def graph_lookup(self):
        # MongoDB would take a stored pattern for what it matches, so one end is always a number.
        links = self.one(
            {"startWith": self.field(), "connectFromField": self.path(), "connectToField": "_id"},
            {"startWith": [1, None], "connectFromField": "_id", "connectToField": self.path()},
        )
        options = self.maybe(maxDepth=lambda: self.one(0, 1), depthField=lambda: "depth")
        search = {"from": "other", "as": "c"} | links | options
        return [{"$graphLookup": search}, {"$set": {"c": {"$setUnion": "$c"}}}]

    def reshaping(self):
        additions = lambda: {self.path(): self.safe_expression() for _ in range(2)}  # noqa: E731
        return self.one(
            lambda: {"$project": self.projection()},
            lambda: {self.one("$set", "$addFields"): additions()},
            lambda: {"$unset": self.one(self.path, lambda: self.some(self.path, 1, 2))},
            lambda: {"$replaceRoot": {"newRoot": {"a": self.field(), "b": self.field()}}},
        )

    def stages(self, depth=1):
        unwind = lambda: (  # noqa: E731
            {"path": self.field()}
            | self.maybe(preserveNullAndEmptyArrays=lambda: True, includeArrayIndex=lambda: "i.j")
        )
        bucket = {"groupBy": self.field(), "boundaries": [0, 2, 10.5], "default": "other"}
        redact = {"$cond": [{"$lt": [self.field(), 2]}, "$$DESCEND", self.one("$$KEEP", "$$PRUNE")]}
        choices = [
            *[lambda: [self.reshaping()], self.group] * 3,
            *[lambda: [{"$match": self.filter()}]] * 2,
            *[lambda: [{"$unwind": self.one(self.field, unwind)}]] * 2,
            lambda: self.whole_order({self.one(*NAMES): self.direction()}),
            *[[{"$limit": 5}], [{"$skip": 3}], [{"$count": "a"}], [{"$redact": redact}]],
            lambda: [{"$sortByCount": self.field()}, *self.whole_order({"count": -1})],
            lambda: [{"$bucket": bucket | self.maybe(output=lambda: {"a": {"$push": "$_id"}})}],
        ]
        nested = [
            *[lambda: [{"$lookup": self.lookup(depth)}]] * 3,
            self.graph_lookup,
            lambda: [{"$facet": {"a": self.stages(0), "b": self.stages(0)}}],
            lambda: [{"$unionWith": {"coll": "other", "pipeline": self.stages(0)}}],
        ]
        return self.one(*choices, *(nested if depth > 0 else []))

    def pipeline(self):
        return [stage for stages in self.some(self.stages, 2, 4) for stage in stages]
