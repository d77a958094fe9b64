"""Ranking against BM25 and rank fusion written out here, and the languages of a policy."""

import math
import random

import pytest
from nosql_client import create_container, page, plan, run

VOCABULARY = ["oak", "elm", "fir", "yew", "ash", "box", "fig", "teak"]  # Each is its own stem.


def bm25(texts, terms):
    mean = sum(map(len, texts.values())) / len(texts)
    scores = dict.fromkeys(texts, 0.0)
    for term in terms:
        hits = sum(term in words for words in texts.values())
        rarity = math.log(1 + (len(texts) - hits + 0.5) / (hits + 0.5))
        for name, words in texts.items():
            count = words.count(term)
            scores[name] += rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(words) / mean))
    return scores


def fused(weighted_scores):
    total = {}
    for weight, scores in weighted_scores:
        levels = sorted({round(score, 9) for score in scores.values()}, reverse=True)
        for name, score in scores.items():
            total[name] = total.get(name, 0) + weight / (61 + levels.index(round(score, 9)))
    return total


def test_rankings_equal_the_formulas(server, database):
    pick = random.Random(7)
    texts = {
        str(number): pick.choices(VOCABULARY, range(8, 0, -1), k=pick.randint(1, 12))
        for number in range(100)
    }
    documents = [{"id": name, "text": " ".join(words)} for name, words in texts.items()]
    container = create_container(server, database, "c", ["/id"], documents)
    for _ in range(10):
        a, b, c = pick.sample(VOCABULARY, 3)
        parameters = [
            {"name": f"@{name}", "value": v} for name, v in zip("abc", (a, b, c), strict=True)
        ]
        for ranking, expected in [
            ("FullTextScore(c.text, @a, @b)", bm25(texts, [a, b])),
            (
                "RRF(FullTextScore(c.text, @a), FullTextScore(c.text, @c), [3, 1])",
                fused([(3, bm25(texts, [a])), (1, bm25(texts, [c]))]),
            ),
        ]:
            query = f"SELECT TOP 20 VALUE c.id FROM c ORDER BY RANK {ranking}"
            found = [expected[name] for name in run(server, container, query, parameters)]
            assert found == pytest.approx(sorted(expected.values(), reverse=True)[:20]), query


def test_each_path_has_its_language(server, database):
    policy = {"defaultLanguage": "fr-FR", "fullTextPaths": [{"path": "/de", "language": "de-DE"}]}
    document = {"id": "1", "de": "Häuser", "fr": "chevaux", "other": "Häuser"}
    container = create_container(server, database, "c", ["/id"], [document], fullTextPolicy=policy)
    assert server.cosmos("GET", container).json["fullTextPolicy"] == policy
    query = """SELECT VALUE [FullTextContains(c.de, "Haus"), FullTextContains(c.fr, "cheval"),
               FullTextContains(c.other, "Haus")] FROM c"""
    assert run(server, container, query) == [[True, True, False]]


def test_hard_input_is_quick(server, database):
    accents = "a" + "\u0301" * 100_000 + "\u0316" * 100_000
    container = create_container(server, database, "c", ["/id"], [{"id": "1", "t": f"{accents} x"}])
    assert run(server, container, "SELECT VALUE FullTextContains(c.t, 'x') FROM c") == [True]
    query = f"SELECT * FROM c ORDER BY RANK FullTextScore(c.t ?? '{'x' * 20_000}', @terms)"
    for send in (plan, page):
        reply = send(server, container, query, [{"name": "@terms", "value": [""] * 4000}])
        assert reply.status == 400 and "may take 128 KiB" in reply.text


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ({"defaultLanguage": "ja-JP"}, "language 'ja-JP' is not supported"),
        ({"fullTextPaths": [{"path": "/tags/*"}]}, "names one property"),
        ({"fullTextPaths": "/text"}, "fullTextPaths lists entries"),
        ({"fullTextPaths": [{"path": "/text", "language": 5}]}, "language '5' is not supported"),
    ],
)
def test_a_bad_policy_is_refused(server, database, policy, cause):
    server.cosmos("POST", "/dbs", {"id": database})
    definition = {"id": "c", "partitionKey": {"paths": ["/id"]}, "fullTextPolicy": policy}
    reply = server.cosmos("POST", f"/dbs/{database}/colls", definition)
    assert reply.status == 400 and cause in reply.text
