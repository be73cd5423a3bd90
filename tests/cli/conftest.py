"""Fixtures for the tests of the command, which run it in this process and in an empty folder."""

import json
from pathlib import Path

import pytest

from gpumetrics.cli import run


class Command:
    def __init__(self, capsys):
        self._capsys = capsys
        self.notes = ""

    def write(self, files):
        for name, content in files.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def output(self, line, *more, status=0):
        found = run([*line.split(), *more])
        output, self.notes = self._capsys.readouterr()
        assert found == status, self.notes
        return output

    def scores(self, line, *more):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.output(line, *more, "--format", "json"), parse_constant=refuse)

    def error(self, line, *more, status=1):
        assert self.output(line, *more, status=status) == ""
        [error] = [line for line in self.notes.splitlines() if not line.startswith("note: ")]
        assert error.startswith("error: ")
        return error


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


def table(columns, delimiter=",", header=True):
    rows = [*([columns] if header else []), *zip(*columns.values(), strict=True)]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def only(scores, name="ari"):
    [row] = scores.values()
    return row[name]
