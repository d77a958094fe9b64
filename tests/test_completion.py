"""The completion script, in a real bash."""

import re
import subprocess

import pytest
from harness import BINARY

PRESS_TAB = """source <("$0" completion bash)
COMP_WORDS=("$0" "$@") COMP_CWORD=$#
_parallax "$0"
echo "${COMPREPLY[@]}" """


def offers(*words):
    return subprocess.check_output(["bash", "-c", PRESS_TAB, BINARY, *words], text=True).split()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["ex"], ["export"]),
        (["lake", "re"], ["representation", "retype"]),
        (["serve", "--log"], ["--log-level", "--log-format"]),
        (["serve", "--quiet", "--log-level", "w"], ["warning"]),
        (["sql", "-d", "status", "--format", ""], ["table", "json", "csv"]),
        (["sql", "--format", "="], ["table", "json", "csv"]),
        (["sql", "--format", "=", "c"], ["csv"]),
        (["job", "--from", "now", "ru"], ["run", "runs"]),
        (["job", "run", "ru"], []),
        (["import", "d/c", ""], []),
        (["$(false)", "--nonsense", "--no=", "'"], []),
    ],
)
def test_what_is_offered(words, expected):
    assert offers(*words) == expected


@pytest.mark.slow
def test_every_option_in_the_help_is_offered():
    for command in offers(""):
        text = subprocess.check_output([BINARY, command, "--help"], text=True)
        listed = re.findall(r"^ {2,10}(?:-\w, +)?(--[\w-]+)", text, re.MULTILINE)
        assert sorted(offers(command, "--")) == sorted(listed)
