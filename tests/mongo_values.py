"""Random BSON values, filters and updates, from pools small enough that they often meet."""

import math

from bson import Binary, Code, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp
from bson.datetime_ms import DatetimeMS

NAMES = ["a", "b", "c"]
SMALL = [-2, -1, 0, 1, 1, 2, 2, 3, 5]
NUMBERS = [
    *[10, 1234, 2**31 - 1, -(2**31), Int64(2), Int64(-7), Int64(2**53 + 1)],
    *[Int64(2**63 - 1), Int64(-(2**63)), 0.0, -0.0, 1.0, 2.5, -1.5, 0.1, 1234.5678, 1e6],
    *[2.0**53, 1e300, math.inf, -math.inf, math.nan],
    *map(Decimal128, ["1", "2.50", "-0.1", "0", "1E+3", "9007199254740993", "NaN", "Infinity"]),
]
WORDS = ["", "a", "A", "ab", "b", "a b a", " ab ", "é", "aéb€", "a\0b", "12", "-1.5", "1e3"]
PATTERNS = [("^a", ""), ("b$", ""), ("a", "i"), ("(a)(x)?", ""), ("a(?=b)", ""), (r"\w*", "")]
TIMES = [0, -1, 951782400000, 1615708800123, 1636273800000, 1704067199999, 1717243200500]
OTHERS = [
    *[None, None, None, True, False, MinKey(), MaxKey(), Timestamp(5, 1), Code("a")],
    *[ObjectId("5f" * 12), ObjectId("01" * 12), Binary(b"\x05"), Binary(b"\x00\x01", 128)],
]
TYPES = ["double", "string", "object", "array", "bool", "date", "null", "int", "long", "decimal"]


class Values:
    def __init__(self, rng):
        self.rng = rng

    def one(self, *choices):
        """One of the choices, or its result if it is a function."""
        choice = self.rng.choice(choices)
        return choice() if callable(choice) else choice

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, make, least=0, most=3):
        return [make() for _ in range(self.rng.randint(least, most))]

    def maybe(self, **fields):
        return {name: make() for name, make in fields.items() if self.chance(0.4)}

    def small(self):
        return self.one(*SMALL)

    def number(self):
        return self.small() if self.chance(0.5) else self.one(*NUMBERS)

    def word(self):
        return self.one(*WORDS)

    def date(self):
        return DatetimeMS(self.one(*TIMES, lambda: self.rng.randrange(-(10**11), 2 * 10**12)))

    def pattern(self):
        return Regex(*self.one(*PATTERNS))

    def scalar(self):
        rare = lambda: self.one(*OTHERS, self.date, self.date, self.pattern)  # noqa: E731
        return self.one(self.small, self.small, self.number, self.word, rare)

    def array(self, depth=1):
        element = self.one(*[lambda m=m: m for m in [self.small, self.scalar]], None, None)
        if element is None and depth > 0 and self.chance(0.5):
            return self.some(lambda: self.object(depth - 1), 1)
        return self.some(element or (lambda: self.value(depth)), most=4)

    def object(self, depth=1):
        names = self.rng.sample(NAMES, self.one(0, 1, 2, 2, 3, 3))
        return {name: self.value(depth) for name in names}

    def value(self, depth=2):
        if depth == 0 or self.chance(0.4):
            return self.scalar()
        return self.one(lambda: self.array(depth - 1), lambda: self.object(depth - 1))

    def documents(self, count):
        return [{"_id": i} | self.object(3) for i in range(count)]

    def path(self, *extra_steps):
        rest = [self.one(*NAMES, *NAMES, *extra_steps) for _ in range(self.one(0, 0, 0, 1, 1, 2))]
        return ".".join([self.one(*NAMES), *rest])

    def operators(self, depth=1):
        operand = lambda: self.one(self.scalar, self.small, lambda: self.value(1))  # noqa: E731
        bits = self.one("$bitsAllSet", "$bitsAnySet", "$bitsAllClear", "$bitsAnyClear")
        choices = [
            *[lambda: {self.one("$eq", "$ne", "$lt", "$lte", "$gt", "$gte"): operand()}] * 5,
            lambda: {self.one("$in", "$nin", "$all"): self.some(operand)},
            lambda: {"$exists": self.one(True, False, 0, 1)},
            lambda: {"$type": self.one(*TYPES, "number", 2, ["array", "null"])},
            lambda: {"$size": self.one(0, 1, 2)},
            lambda: {"$mod": [self.one(2, -3, 2.5), self.one(0, 1)]},
            lambda: dict(zip(["$regex", "$options"], self.one(*PATTERNS), strict=True)),
            lambda: {bits: self.one(1, 6, [0, 70], Binary(b"\x02"))},
        ]
        nested = [
            lambda: {"$not": self.one(self.pattern, lambda: self.operators(depth - 1))},
            lambda: {"$elemMatch": self.operators(depth - 1)},
            lambda: {"$elemMatch": self.filter(depth - 1)},
            lambda: {"$all": self.some(lambda: {"$elemMatch": self.operators(0)}, 1, 2)},
            lambda: self.operators(0) | self.operators(0),
        ]
        return self.one(*choices, *(nested if depth > 0 else []))

    def filter(self, depth=2):
        if depth > 0 and self.chance(0.2):
            return {self.one("$and", "$or", "$nor"): self.some(lambda: self.filter(depth - 1), 1)}
        condition = lambda: self.one(self.scalar, *[lambda: self.operators(depth)] * 3)  # noqa: E731
        return {self.path("0", "1"): condition() for _ in range(self.one(1, 1, 1, 2))}

    def schema(self, depth=2):
        inner = lambda: self.schema(depth - 1)  # noqa: E731
        count = lambda: self.one(0, 1, 2)  # noqa: E731
        choices = [
            lambda: {"bsonType": self.one(*TYPES, ["int", "array"])},
            lambda: {"type": self.one("number", "boolean", "object", ["string", "null"])},
            lambda: {"required": self.rng.sample(NAMES, 2)},
            lambda: {"enum": [self.small(), self.word()]},
            lambda: {"minimum": self.number(), "exclusiveMinimum": self.chance(0.5)},
            lambda: {"maximum": self.number()},
            lambda: {"multipleOf": self.one(2, 0.5)},
            lambda: {"pattern": "^a", "uniqueItems": True},
            lambda: {self.one("min", "max") + self.one("Length", "Items", "Properties"): count()},
        ]
        nested = [
            *[lambda: {"properties": {self.one(*NAMES): inner()}}] * 9,
            lambda: {"patternProperties": {"[ab]": inner()}, "additionalProperties": inner()},
            lambda: {"properties": {"_id": {}, "a": {}, "b": {}}, "additionalProperties": False},
            lambda: {"items": self.one(inner, lambda: [inner()]), "additionalItems": inner()},
            lambda: {"dependencies": {"a": self.one(["b"], inner)}},
            lambda: {self.one("allOf", "anyOf", "oneOf"): self.some(inner, 1)},
            lambda: {"not": inner()},
        ]
        return self.one(*choices, *(nested if depth > 0 else []))

    def direction(self):
        return self.one(1, -1)

    def order(self):
        paths = self.one([self.path("0")], [self.path()], [self.path(), self.path()])
        return {path: self.direction() for path in paths}

    def element_order(self):
        return self.one(self.direction, lambda: {self.path(): self.direction()})

    def modifier(self):
        path = self.path("0", "1", "4", "$[]", "$[x]", "$")
        value = lambda: self.value(1)  # noqa: E731
        each = lambda: {"$each": self.some(value)}  # noqa: E731
        push = lambda: (  # noqa: E731
            each() | self.maybe(**{"$position": self.small, "$slice": self.small})
        )
        name, operand = self.one(
            *[("$set", value), ("$set", value), ("$setOnInsert", value), ("$unset", "")],
            *[("$inc", self.number), ("$mul", self.number), ("$min", value), ("$max", value)],
            *[("$push", value), ("$push", push), ("$addToSet", value), ("$addToSet", each)],
            ("$push", lambda: push() | {"$each": [value()], "$sort": self.element_order()}),
            *[("$pop", self.direction), ("$pullAll", self.array), ("$pull", value)],
            *[("$pull", self.operators), ("$pull", lambda: self.filter(1))],
            ("$rename", lambda: self.one(*sorted({*NAMES} - {path[0]})) + self.one("", ".a", ".0")),
            ("$bit", lambda: {self.one("and", "or", "xor"): self.one(5, Int64(6))}),
        )
        return name, {path: self.one(operand)}

    def modifiers(self):
        update = {}
        for name, fields in self.some(self.modifier, 1, self.one(1, 1, 3)):
            update[name] = update.get(name, {}) | fields
        return update

    def spoil(self, value):
        """The same with one part changed, so that it is likely to be malformed."""
        if not isinstance(value, dict | list) or not value or self.chance(0.15):
            return self.one(self.scalar, lambda: self.value(1), "$", "$$x", "a..b", "$a.", [], {})
        if isinstance(value, list):
            i = self.rng.randrange(len(value))
            middle = self.one([], [value[i]] * 2, *[lambda: [self.spoil(value[i])]] * 8)
            return value[:i] + middle + value[i + 1 :]
        name = self.one(*value)
        if self.chance(0.8):
            return value | {name: self.spoil(value[name])}
        rest = {other: value[other] for other in value if other != name}
        return self.one(rest, value | {self.one("zz", "$zz", ""): 1})
