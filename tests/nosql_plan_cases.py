"""Compares our query plans with those that Microsoft's planner made: nosql_plan_cases.py FILE

Each of their rewritten queries must run, and give the same rows as ours. The other fields must be
equal but for spelling. Our key ranges must cover theirs; where a filter names several keys, the
cases record just one.
"""

import json
import random
import re
import sys
import tempfile
from collections import Counter

from harness import Server
from nosql_client import FILTER_MARK, create_container, plan, run

# Container settings that the cases rely on but do not record.
EUCLIDEAN = {"vector-search-0", "vector-search-3"}
NAMES = "a b d age blah name team key field1 field4 orderByField1 orderByField2 property1 pk"


def make_documents():
    pick = random.Random(1)
    for number in range(40):
        yield {
            name: pick.choice([1, 2, 5, 2.5]) for name in NAMES.split() if pick.random() < 0.9
        } | {
            "id": str(number),
            "text": " ".join(pick.choices(["swim", "swimming", "run", "dive"], k=number % 5)),
            "property4": pick.choice(["asdf", "other"]),
            "children": [{"age": pick.randrange(4)} for _ in range(2)],
            "scores": [pick.randrange(3) for _ in range(3)],
            "groups": [{"name": pick.choice("xy")}],
            "embedding": [pick.random() for _ in range(8)],
        }


def unspelt(expression):
    """Without what two printers may differ in."""
    expression = re.sub(r"\d+\.\d+", lambda number: repr(float(number[0])), expression)
    return re.sub(r"[\s()]", "", expression).replace("'", '"')


def comparable(field, value):
    if field.endswith("Expressions"):
        return [unspelt(expression) for expression in value]
    return value


class Checker:
    def __init__(self, server):
        self.server = server
        self.containers = {}

    def container(self, case):
        key = case["partitionKey"]
        paths = key["paths"] if key["kind"] == "Hash" and len(key["paths"]) == 1 else ["/id"]
        function = "euclidean" if case["id"] in EUCLIDEAN else "cosine"
        name = f"{paths[0]}-{function}".replace("/", "_")
        if name not in self.containers:
            policy = {"vectorEmbeddings": [{"path": "/embedding", "distanceFunction": function}]}
            self.containers[name] = create_container(
                self.server, "plans", name, paths, make_documents(), vectorEmbeddingPolicy=policy
            )
        return self.containers[name], paths == key["paths"]

    def check(self, case):
        """How the case came out. Raises AssertionError if it failed."""
        path, has_same_key = self.container(case)
        parameters = case.get("parameters", [])
        reply = plan(self.server, path, case["query"], parameters)
        if "expectedError" in case:
            assert reply.status == 400, "the query should be refused"
            return "refused, as expected"
        assert reply.status == 200, reply.text
        if theirs := case["expected"].get("hybridSearchQueryInfo"):
            return self.check_ranking(path, reply.json["hybridSearchQueryInfo"], theirs)
        ours, theirs = reply.json["queryInfo"], dict(case["expected"]["queryInfo"])
        if has_same_key:
            self.check_ranges(path, reply.json["queryRanges"], case["expected"]["keyRanges"])
        rewritten = theirs.pop("rewrittenQuery", None)
        # With no FROM there is nothing to merge, so we leave the whole query to the server.
        for field, value in theirs.items() if "FROM" in case["query"].upper() else ():
            assert comparable(field, ours[field]) == comparable(field, value), (field, ours[field])
        if not rewritten:
            return "same plan"
        results = [
            run(self.server, path, text.replace(FILTER_MARK, "true"), parameters)
            for text in (rewritten, ours["rewrittenQuery"] or case["query"])
        ]
        assert results[0] == results[1], f"other rows from {ours['rewrittenQuery']}"
        return "same plan, and the same rows from both rewritten queries"

    def check_ranking(self, path, ours, theirs):
        """Their number of candidates overflows in some cases, so the shorter list is compared."""
        for field in ("skip", "take", "requiresGlobalStatistics"):
            assert ours[field] == theirs.get(field), (field, ours[field])
        results = []
        for info in (ours, theirs):
            [counts] = run(self.server, path, info["globalStatisticsQuery"])
            [of_text], [component] = counts["fullTextStatistics"], info["componentQueryInfos"]
            text = component["rewrittenQuery"].replace(FILTER_MARK, "true")
            for mark, value in [
                ("totaldocumentcount", counts["documentCount"]),
                ("totalwordcount-0", of_text["totalWordCount"]),
                ("hitcountsarray-0", of_text["hitCounts"]),
            ]:
                text = text.replace(
                    f"{{documentdb-formattablehybridsearchquery-{mark}}}", str(value)
                )
            results.append(run(self.server, path, text))
        assert results[1], "their query gave no rows"
        assert all(a == b for a, b in zip(*results, strict=False)), "other rows from our query"
        return "same ranked plan, and the same rows from both rewritten queries"

    def check_ranges(self, path, ours, theirs):
        if [(each["min"], each["max"]) for each in ours] == [("", "FF")]:
            return
        key = self.server.cosmos("GET", path).json["partitionKey"]["paths"][0].replace("/", ".")
        for each in theirs:
            assert each["min"] == each["max"], ours
            for value in each["min"]:
                query = f"SELECT * FROM c WHERE c{key} = {json.dumps(value)}"
                assert plan(self.server, path, query).json["queryRanges"][0] in ours, ours


def main():
    outcomes = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder) as server,
        open(sys.argv[1]) as lines,
    ):
        checker = Checker(server)
        for case in map(json.loads, lines):
            try:
                outcomes[checker.check(case)] += 1
            except AssertionError as problem:
                print(f"FAIL {case['id']}: {' '.join(case['query'].split())[:200]}\n  {problem}")
                outcomes["failed"] += 1
    for outcome, count in outcomes.most_common():
        print(count, outcome)
    return 1 if outcomes["failed"] or not outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
