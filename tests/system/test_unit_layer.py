"""conftest.py also checks for torch after a session that runs only tests/unit."""

from support.factories import ROOT
from support.processes import run_program

COLLECTION_PROGRAM = """
import sys, pytest
exit_code = pytest.main(["--collect-only", "--quiet", "-p", "no:cacheprovider", sys.argv[1]])
print(f"exit code {exit_code:d}, torch imported: {'torch' in sys.modules}")
"""


def test_collecting_the_unit_tests_does_not_import_torch():
    output = run_program(COLLECTION_PROGRAM, ROOT / "tests/unit")
    assert output.splitlines()[-1] == "exit code 0, torch imported: False"
