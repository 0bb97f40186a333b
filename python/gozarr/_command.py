"""Runs the gozarr command as a child. cmd/gozarr/internal/cli/supervised.go describes the exchange."""

import base64
import contextlib
import json
import logging
import os
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import IO, Any

from . import _forks, _installed
from ._errors import exception
from ._progress import Display, Progress, display_for

_log = logging.getLogger("gozarr")

# How many lines to keep of what the command prints if it crashes.
_CRASH_LINES = 40
_FLAG = re.compile(r"(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?=[\s:;,)]|\.?$|\.\s)")


@dataclass
class Outcome:
    """What a command has said."""

    output: bytearray = field(default_factory=bytearray)
    plan: dict[str, Any] | None = None
    # The exit status, if it ended with no failure to tell.
    status: int | None = None
    failure: BaseException | None = None

    def text(self, check: bool = True) -> str:
        """Return what the command printed, or raise its failure. With `check`, any status but 0 is one."""
        if self.failure is not None:
            raise self.failure
        text = self.output.decode(errors="replace")
        if check and self.status != 0:
            raise RuntimeError(f"the command ended with status {self.status}\n{text}")
        return text


def run(name: str, arguments: list[str], progress: Progress) -> Outcome:
    """Run a command to its end. An exception here, such as KeyboardInterrupt, stops it and waits for it."""
    if any("\0" in argument for argument in arguments):
        raise ValueError("an argument has an embedded null byte")
    request = b"".join(os.fsencode(text) + b"\0" for text in [str(len(arguments)), *arguments])
    display = display_for(progress)
    command = [_installed.command(), "--supervised", name]
    with _forks.postponed():
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert child.stdin is not None and child.stdout is not None
    other_lines: list[str] = []
    events = _events(child.stdout, other_lines)
    try:
        _send(child.stdin, request)
        outcome = _follow(events, display)
        child.wait()
    except BaseException as error:
        _stop(child, error)
        raise
    finally:
        child.kill()  # which has no effect unless the wait was interrupted as well
        child.wait()
        with contextlib.suppress(OSError):
            child.stdin.close()
        child.stdout.close()
        display.clear()
    if outcome.status is None and outcome.failure is None:
        how = f"signal {-child.returncode}" if child.returncode < 0 else f"status {child.returncode}"
        raise RuntimeError("\n".join([f"gozarr {name} ended abruptly, with {how}", *other_lines]))
    for line in other_lines:
        _log.warning("%s", line)
    return outcome


def _send(pipe: IO[bytes], data: bytes) -> None:
    with contextlib.suppress(OSError):  # the child has ended, and its events say why
        pipe.write(data)
        pipe.flush()


def _events(pipe: IO[bytes], other_lines: list[str]) -> Iterator[dict[str, Any]]:
    """Yield the events up to the last. A fork may hold the pipe open after that."""
    for line in pipe:
        try:
            event = json.loads(line)
            kind = event["event"]
        except (ValueError, KeyError, TypeError):
            if line.strip() and len(other_lines) < _CRASH_LINES:
                other_lines.append(line.decode(errors="replace").rstrip())
            continue
        yield event
        if kind in ("end", "failure"):
            return


def _follow(events: Iterator[dict[str, Any]], display: Display) -> Outcome:
    outcome = Outcome()
    for event in events:
        match event["event"]:
            case "progress":
                display.update(event["label"], event["done"], event["total"], event["in_bytes"])
            case "warning":
                display.clear()
                warnings.warn(event["message"], UserWarning, stacklevel=_callers_level())
            case "note":
                _log.info("%s", event["message"])
            case "output":
                outcome.output += base64.b64decode(event["base64"])
            case "plan":
                outcome.plan = event
            case "end":
                outcome.status = event["status"]
            case "failure" if event["kind"] == "interrupted":
                # The signal did not stop this thread, so KeyboardInterrupt would be wrong.
                outcome.failure = InterruptedError(_in_keywords(event["message"]))
            case "failure":
                outcome.failure = exception(event["kind"], _in_keywords(event["message"]))
    return outcome


def _stop(child: "subprocess.Popen[bytes]", cause: BaseException) -> None:
    """Ask the child to stop, and wait. That takes no signal, since a second one would end it at once."""
    assert child.stdin is not None and child.stdout is not None
    _send(child.stdin, b"\n")
    with contextlib.suppress(OSError):
        child.stdin.close()
    for event in _events(child.stdout, []):
        if event["event"] == "failure":
            cause.add_note("gozarr: " + _in_keywords(event["message"]))
    child.wait()


def _in_keywords(message: str) -> str:
    """Rewrite the flags that a message names, such as --max-memory, as keywords."""
    return _FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}`", message)


def _callers_level() -> int:
    """Return the stack level, as seen by the caller, of the first frame outside this package."""
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    return level
