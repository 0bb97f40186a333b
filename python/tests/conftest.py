"""Fixtures for the package's tests, which need the package on PYTHONPATH."""

import os
import signal
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

import gozarr

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng() -> np.random.Generator:
    return np.random.default_rng(0)


@pytest.fixture
def run_python() -> Callable[[str], subprocess.CompletedProcess[str]]:
    """Runs a program in a new interpreter that finds the same package."""
    environment = os.environ | {"PYTHONPATH": str(Path(gozarr.__file__).parents[1])}

    def run(program: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-c", textwrap.dedent(program)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=False)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Fails a test of ours that skips, if GOZARR_REQUIRE_ALL is set. The peers' own suites skip much."""
    report = yield
    if report.skipped and "GOZARR_REQUIRE_ALL" in os.environ and item.path.parent == Path(__file__).parent:
        report.outcome = "failed"
    return report
