"""Each example starts a server of its own, and fails if what it shows is not so."""

import os
import subprocess
import sys

import pytest
from harness import BINARY, TESTS

# The last words of a run that went well.
ENDINGS = {
    "archive": "Erased 10 rows, and the container's history.",
    "batch_flow": "Each revenue agrees with the orders.",
    "checkins": "(3 rows)",
    "partitioned_log": "(1 row)",
    "repartition": "open orders are in ordersByCustomer.",
    "subscriptions_view": "4 in news/totals)",
}


@pytest.mark.parametrize("name", ENDINGS)
def test_example(name, tmp_path):
    environment = os.environ | {"PARALLAX_BINARY": str(BINARY), "XDG_STATE_HOME": str(tmp_path)}
    command = [sys.executable, TESTS.parent / f"examples/{name}.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.rstrip().endswith(ENDINGS[name])
