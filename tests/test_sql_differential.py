"""Random queries over changing documents give the same rows as DuckDB on a plain table."""

import random

import duckdb
import pytest

WORDS = ["", "a", "A", "ab", "ab ", "b%", "é", "zebra crossing the road"]


def random_document(rng, key):
    properties = {
        "n": rng.randint(-20, 20),
        "x": rng.randint(-80, 80) / 4 + 0.125,  # Exact in binary, so that sums are too.
        "s": rng.choice(WORDS),
        "b": rng.random() < 0.5,
        "o": {"k": rng.randint(0, 4)},
    }
    kept = {name: value for name, value in properties.items() if rng.random() < 0.9}
    return {"id": str(key)} | {name: None if rng.random() < 0.05 else kept[name] for name in kept}


def both(form, *parts, peer=None):
    """A piece of a query, as T-SQL and as DuckDB's SQL."""
    sides = [part if isinstance(part, tuple) else (part, part) for part in parts]
    return form.format(*(s[0] for s in sides)), (peer or form).format(*(s[1] for s in sides))


class Queries:
    def __init__(self, rng):
        self.rng = rng
        self.tables = ["t"]

    def pick(self, depth, leaves, branches):
        return self.rng.choice(leaves + branches if depth > 0 else leaves)()

    def column(self, name):
        return both("{}.{}", self.rng.choice(self.tables), name)

    def integer(self, depth=2):
        rng, inner = self.rng, lambda: self.integer(depth - 1)
        leaves = [lambda: self.column("n"), lambda: self.column("o.k")]
        branches = [
            lambda: both("({} {} {})", inner(), rng.choice("+-*"), inner()),
            lambda: both("({} % {})", inner(), rng.randint(1, 5)),
            lambda: both("({} / NULLIF({}, 0))", inner(), inner(), peer="({} // NULLIF({}, 0))"),
            lambda: both("ISNULL({}, 7)", inner(), peer="COALESCE({}, 7)"),
            lambda: both("LEN({})", self.text(depth - 1), peer="length(rtrim({}))"),
            lambda: both("CAST({} AS int)", self.column("x"), peer="trunc({})::BIGINT"),
            lambda: both("CASE WHEN {} THEN {} END", self.condition(depth - 1), inner()),
        ]
        return self.pick(depth, leaves, branches)

    def text(self, depth=2):
        inner = lambda: self.text(depth - 1)  # noqa: E731
        branches = [
            lambda: both("({} + {})", inner(), inner(), peer="({} || {})"),
            lambda: both("CONCAT({}, {})", inner(), self.integer(0)),
            lambda: both("{}({}, 2)", self.rng.choice(["LEFT", "RIGHT"]), inner()),
            lambda: both("{}({})", self.rng.choice(["UPPER", "TRIM", "REVERSE"]), inner()),
            lambda: both("REPLACE({}, 'a', 'bb')", inner()),
        ]
        return self.pick(depth, [lambda: self.column("s")], branches)

    def condition(self, depth=2):
        rng, inner = self.rng, lambda: self.condition(depth - 1)
        sign = rng.choice(["=", "<>", "<", "<=", ">", ">="])
        number, word = rng.randint(-40, 40) / 2, rng.choice(WORDS)
        pattern = rng.choice(["a%", "%b", "%a%", "_", "a_%", "%r%o_d", "ab"])
        leaves = [
            lambda: both("{} {} {}", self.integer(depth), sign, rng.choice([number, int(number)])),
            lambda: both("{} {} {}", number, sign, self.column(rng.choice("nx"))),
            lambda: both("{} {} '{}'", self.text(depth), sign, word),
            lambda: both("{} {} {}", self.column("b"), sign, rng.randint(0, 1)),
            lambda: both("{} IS NULL", self.column(rng.choice(["n", "s", "b", "o.k"]))),
            lambda: both("{} IN {}", self.column("n"), str(tuple(rng.sample(range(-9, 9), 7)))),
            lambda: both("{} IN {}", self.column("s"), str(tuple(rng.sample(WORDS, 2)))),
            lambda: both("{} BETWEEN {} AND 9", self.column("x"), number),
            lambda: both("{} LIKE '{}'", self.text(depth), pattern),
        ]
        branches = 3 * [
            lambda: both("({} {} {})", inner(), rng.choice(["AND", "OR"]), inner()),
            lambda: both("NOT ({})", inner()),
        ]
        return self.pick(depth, leaves, branches)

    def value(self):
        return self.rng.choice([self.integer, self.text, lambda: self.column("x")])()

    def source(self):
        self.tables = ["t"]
        shape = self.rng.random()
        if shape < 0.5:
            return both("c t WHERE {}", self.condition())
        if shape < 0.6:
            return both("(SELECT * FROM c t WHERE {}) t", self.condition())
        if shape < 0.7:
            form = "c t WHERE t.n {} (SELECT t.n + 1 FROM c t WHERE {})"
            return both(form, self.rng.choice(["IN", "NOT IN"]), self.condition())
        if shape < 0.8:
            form = "c t WHERE {} EXISTS (SELECT * FROM c u WHERE u.n = t.o.k AND u.x > t.x)"
            return both(form, self.rng.choice(["", "NOT"]))
        self.tables = ["t", "u"]
        kind = self.rng.choice(["INNER", "LEFT", "RIGHT", "FULL"])
        form = "c t {} JOIN c u ON t.n = u.o.k AND t.s = u.s WHERE {}"
        return both(form, kind, self.condition())

    def order(self):
        is_descending = self.rng.random() < 0.5
        form, nulls = ("{} DESC", " NULLS LAST") if is_descending else ("{}", " NULLS FIRST")
        return both(form, self.value(), peer=form + nulls)

    def window(self):
        """Those whose result depends on how ties fall are ordered by the unique id too."""
        rng = self.rng
        over = both("OVER (PARTITION BY {} ORDER BY {}", self.value(), self.order())
        if rng.random() < 0.4:
            calls = ["RANK()", "DENSE_RANK()", "CUME_DIST()", "PERCENT_RANK()", "SUM(t.x)"]
            return both("{} {})", rng.choice(calls), over)
        if rng.random() < 0.2:
            form = "PERCENTILE_DISC({0}) WITHIN GROUP (ORDER BY {1}) OVER (PARTITION BY t.b)"
            peer = "quantile_disc({1}, {0}) OVER (PARTITION BY t.b)"
            return both(form, rng.randint(0, 8) / 8, self.value(), peer=peer)
        bounds = ["UNBOUNDED PRECEDING", "2 PRECEDING", "CURRENT ROW", "1 FOLLOWING", "3 FOLLOWING"]
        frame = "ROWS BETWEEN {} AND {}".format(*sorted(rng.sample(bounds, 2), key=bounds.index))
        nulls = rng.choice(["IGNORE NULLS", "RESPECT NULLS"])
        form, peer = rng.choice(
            [
                ("NTILE(3) {1}, t.id)", None),
                ("LAG({0}, 2) {3} {1}, t.id)", "LAG({0}, 2 {3}) {1}, t.id)"),
                ("LAST_VALUE({0}) {3} {1}, t.id {2})", "LAST_VALUE({0} {3}) {1}, t.id {2})"),
                ("MIN({0}) {1}, t.id {2})", None),
                ("AVG(t.n) {1}, t.id {2})", "SUM(t.n) {1}, t.id {2}) // COUNT(t.n) {1}, t.id {2})"),
            ]
        )
        return both(form, self.value(), over, frame, nulls, peer=peer)

    def windows(self):
        self.tables = ["t"]
        form = "SELECT * FROM (SELECT t.id, t.n, {} v, {} w FROM c t WHERE {}) t WHERE t.n <> 3"
        return both(form, self.window(), self.window(), self.condition())

    def grouping_sets(self):
        source = self.source()
        sets = self.rng.choice(["ROLLUP ({0}, {1})", "CUBE ({0}, {1})", "{0}, ROLLUP ({1})"])
        form = "SELECT {0}, {1}, GROUPING_ID({1}, {0}), COUNT(DISTINCT t.n), SUM(t.x), @ FROM {2} "
        form += f"GROUP BY {sets} HAVING COUNT(*) > 0"
        ours = form.replace("@", "STRING_AGG(t.s, '|') WITHIN GROUP (ORDER BY t.s)")
        peer = form.replace("@", "STRING_AGG(t.s, '|' ORDER BY t.s)")
        return both(ours, self.integer(), self.text(), source, peer=peer)

    def set_operations(self):
        def term():
            source = self.source()
            return both("SELECT {}, {} FROM {}", self.integer(1), self.text(0), source)

        joints = self.rng.choices(["UNION", "UNION ALL", "EXCEPT", "INTERSECT"], k=3)
        form = "{} " + " {} ".join(joints) + " {}"
        return both(form, *(term() for _ in range(4)))

    def applied(self):
        self.tables = ["u"]
        order, kind = self.order(), self.rng.choice(["CROSS", "OUTER"])
        self.tables = ["t", "u"]
        rows = "u.id FROM c u WHERE u.n = t.n AND {0}"
        join = "JOIN" if kind == "CROSS" else "LEFT JOIN"
        form = f"SELECT t.id, a.id FROM c t {kind} APPLY (SELECT TOP 2 WITH TIES {rows} "
        peer = f"SELECT t.id, a.id FROM c t {join} LATERAL (SELECT {rows} "
        peer += "QUALIFY RANK() OVER (ORDER BY {1}) <= 2) a ON true"
        return both(form + "ORDER BY {1}) a", self.condition(1), order, peer=peer)

    def quantified(self):
        self.tables = ["t"]
        sign, word = self.rng.choice(["=", "<>", "<", ">="]), self.rng.choice(["ALL", "ANY"])
        form = "SELECT t.id FROM c t WHERE {} ({} {} {} (SELECT u.n FROM c u WHERE u.x = t.x))"
        return both(form, self.rng.choice(["", "NOT"]), self.integer(), sign, word)

    def rotated(self):
        source = self.source()
        rows = "(SELECT {0} g, t.o.k k, {1} v FROM {2}) s"
        form = f"SELECT g, k, v FROM {rows} PIVOT (MAX(v) FOR k IN ([1], [3])) p "
        form += "UNPIVOT (v FOR k IN ([1], [3])) u"
        peer = f"SELECT g, k::VARCHAR, MAX(v) FROM {rows} WHERE k IN (1, 3) AND v IS NOT NULL "
        return both(form, self.value(), self.value(), source, peer=peer + "GROUP BY g, k")

    def query(self):
        """A query, and whether it fixes the order of its rows."""
        if self.rng.random() < 0.4:
            kinds = [self.grouping_sets, self.set_operations, self.applied, self.quantified]
            return self.rng.choice([self.windows, self.windows, self.rotated, *kinds])(), False
        source, shape = self.source(), self.rng.random()
        if shape < 0.3:
            form = "SELECT {} {}, {} FROM {}"
            distinct = self.rng.choice(["", "DISTINCT"])
            return both(form, distinct, self.value(), self.value(), source), False
        if shape < 0.55:
            form = "SELECT TOP 9 {} v, {} w FROM {} ORDER BY v DESC, 2"
            peer = "SELECT {} v, {} w FROM {} ORDER BY v DESC NULLS LAST, 2 NULLS FIRST LIMIT 9"
            return both(form, self.value(), self.value(), source, peer=peer), True
        form = "SELECT {0}, COUNT(*), COUNT(DISTINCT {1}), MAX({1}), SUM(t.x), AVG({2}) FROM {3} "
        form += "GROUP BY {0} HAVING COUNT(*) > 1"
        peer = form.replace("AVG({2})", "SUM({2}) // COUNT({2})")
        return both(form, self.value(), self.value(), self.integer(), source, peer=peer), False


def peer_with(documents):
    peer = duckdb.connect()
    columns = "n BIGINT, x DOUBLE, s VARCHAR, b BOOLEAN, o STRUCT(k BIGINT), id VARCHAR"
    peer.execute(f"CREATE TABLE c ({columns})")
    rows = [[*map(document.get, "nxsbo"), document["id"]] for document in documents]
    peer.executemany("INSERT INTO c VALUES (?, ?, ?, ?, ?, ?)", rows)
    return peer


def canonical(rows):
    return sorted(rows, key=lambda row: [(value is not None, value) for value in row])


@pytest.mark.parametrize("seed", range(3))
def test_random_queries_agree_with_duckdb(server, database, seed):
    rng = random.Random(seed)
    queries, documents, rows_seen = Queries(rng), {}, 0
    for step in range(5):
        batch = [random_document(rng, key) for key in rng.sample(range(300), 100)]
        server.load(database, "c", batch)
        documents |= {document["id"]: document for document in batch}
        for key in rng.sample(sorted(documents), 10):
            path = f"/dbs/{database}/colls/c/docs/{key}"
            assert server.cosmos("DELETE", path, partition=[key]).status == 204
            del documents[key]
        if step % 2:
            server.flush(database, "c")
        peer = peer_with(documents.values())
        for _ in range(60):
            (ours, theirs), is_ordered = queries.query()
            arrange = list if is_ordered else canonical
            expected = [list(row) for row in peer.execute(theirs).fetchall()]
            assert arrange(server.sql(database, ours)) == arrange(expected), ours
            rows_seen += len(expected)
    assert rows_seen > 1000
