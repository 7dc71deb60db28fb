"""Waiting for processes that are not this one's children."""

import contextlib

import psutil

from tests.support.system import eventually


def until_gone(processes):
    """A signal takes a moment to end a process, and nothing may ever reap an orphan."""

    def lives(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    eventually(lambda: not any(map(lives, processes)), lambda: list(filter(lives, processes)))
