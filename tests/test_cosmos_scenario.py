"""Runs scenario/cosmos.test through each official SDK, unmodified. That file explains its format.

A driver knows nothing of what is expected. It takes a step as JSON, makes the SDK call, and answers
{"value": ...} or {"status": ...}. Those in other languages do so a line at a time, through pipes.
"""

import json
import re
import subprocess
import time
from contextlib import contextmanager

import pytest
from harness import TESTS
from java_harness import java_command
from scenario.driver import Driver

TEXT = (TESTS / "scenario/cosmos.test").read_text()
SECTIONS = dict(re.findall(r"^== ([^\n]*)\n(.*?)(?=^== |\Z)", TEXT, re.MULTILINE | re.DOTALL))
STEP = re.compile(r"(?:(\w+) = )?(\w+) (.*?)(?: => ([!~]?)(.*))?")
PAGE_SIZES = [1, 2, 7, None]


@contextmanager
def piped(command, environment):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:

        def perform(step):
            print(json.dumps(step), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield perform


@pytest.fixture(
    scope="module", params=["python", "js", pytest.param("java", marks=pytest.mark.slow)]
)
def sdk(request):
    return request.param


@pytest.fixture(scope="module")
def perform(sdk, server, tmp_path_factory):
    if sdk == "python":
        yield Driver(server.endpoint, server.key).perform
        return
    command = ["node", TESTS / "scenario/driver.js", server.endpoint, server.key]
    if sdk == "java":
        command = java_command("ScenarioDriver", server, tmp_path_factory.mktemp("java"))
    with piped(command, server.environment) as through_pipes:
        yield through_pipes


def plain(value):
    """Without system properties, and with one spelling for each number."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items() if not key.startswith("_")}
    if isinstance(value, list):
        return [plain(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def spelt(value, in_any_order):
    if in_any_order:
        return sorted(spelt(each, False) for each in value)
    return json.dumps(plain(value), sort_keys=True)


def variants(sdk, step):
    if step["do"] != "query":
        return [step]
    resumes = [False] if sdk == "java" and step.get("merged") else [False, True]
    return [step | {"pageSize": size, "resume": each} for size in PAGE_SIZES for each in resumes]


@pytest.mark.parametrize("section", SECTIONS)
def test_scenario(server, sdk, perform, section):
    if f"not {sdk}" in section:
        pytest.skip("this SDK has no such call")
    database = f"{sdk}{list(SECTIONS).index(section)}"
    assert "value" in perform({"do": "createDatabase", "database": database})
    defaults = {"database": database, "container": "c"}
    names = {"sharedDatabase": f"{database}shared", "readOnlyKey": server.read_only_key}

    def look_up(mention):
        value = names[mention[1]]
        return json.dumps(value[mention[2]] if mention[2] else value)

    def run(step):
        if step["do"] == "sql":
            return {"value": server.sql(database, step["text"])}
        if step["do"] == "wait":
            return {"value": time.sleep(step["seconds"])}
        return perform(step)

    for line in re.sub(r"\n +", " ", SECTIONS[section]).splitlines():
        if not line or line.startswith("#"):
            continue
        line = re.sub(r"\$(\w+)(?:\.(\w+))?", look_up, line)
        name, verb, arguments, mark, expected = STEP.fullmatch(line).groups()
        given = json.loads(arguments)
        if verb == "use":
            defaults = {"database": database, "container": "c"} | given
            continue
        given = {"text": given} if isinstance(given, str) else given
        for step in variants(sdk, defaults | given | {"do": verb}):
            outcome = run(step)
            context = f"{step} gave {outcome}"
            assert outcome.get("status") == (int(expected) if mark == "!" else None), context
            names[name] = outcome.get("value")
            if expected and mark != "!":
                wanted = json.loads(expected)
                assert spelt(names[name], mark == "~") == spelt(wanted, mark == "~"), context
