"""The examples in the manual and the docstrings run and give what they show, and links lead somewhere.

The blocks of one page run in order, in one namespace and an empty folder:

- `python`: what it prints must be the `text` block that follows it. A comment that is a value, as in
  `f(x)  # 0.25`, must be the value of its line, to the digits given.
- `console`: `$ cat FILE` makes that file, and `$ gpumetrics ...` must print the lines below it.
- A block below `<!-- not run: REASON -->` is only parsed.
"""

import ast
import contextlib
import doctest
import importlib
import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

import gpumetrics as gm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "gpumetrics").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
OPTIONAL = ("dask", "distributed", "matplotlib", "pandas", "polars", "sklearn", "torch")

BLOCK = re.compile(r"^(<!-- not run: .+? -->\s+)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
VALUE_COMMENT = re.compile(r"\s*# ([-\d(\[{'].*|True|False|inf|nan)$")
DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]\d+)?)")


class Block(NamedTuple):
    is_run: bool
    language: str
    text: str
    line: int


def blocks_of(text):
    return [
        Block(not match[1], match[2], match[3], text.count("\n", 0, match.start(3)))
        for match in BLOCK.finditer(text)
    ]


@contextlib.contextmanager
def skipped_without_optional_packages():
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"{error.name} is not installed")


def assert_shown(value, shown):
    """`shown` is the repr of `value`, with its decimals rounded."""
    found, expected = DECIMAL.split(repr(value)), DECIMAL.split(shown)
    for index in range(1, min(len(found), len(expected)), 2):
        found[index] = f"{float(found[index]):.{len(expected[index].partition('.')[2])}f}"
    assert "".join(found) == shown


def value_shown(line, statement):
    """The comment beside an expression, unless it is prose."""
    comment = VALUE_COMMENT.match(line.encode()[statement.end_col_offset :].decode())
    with contextlib.suppress(SyntaxError):
        if comment and isinstance(statement, ast.Expr) and ast.parse(comment[1], mode="eval"):
            return comment[1]
    return None


def run_python(block, name, namespace):
    source = "\n" * block.line + block.text  # so that tracebacks give the page's line numbers
    lines = source.split("\n")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        for statement in ast.parse(source, name).body:
            if shown := value_shown(lines[statement.end_lineno - 1], statement):
                assert_shown(eval(compile(ast.Expression(statement.value), name, "eval"), namespace), shown)
            else:
                exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    return printed.getvalue()


def run_console(block):
    for step in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        program, *arguments = shlex.split(command)
        if program == "cat":
            Path(*arguments).write_text(shown, encoding="utf-8")
        else:
            assert program == "gpumetrics"
            done = subprocess.run([sys.executable, "-m", program, *arguments], capture_output=True, text=True)
            assert (done.stderr + done.stdout, done.returncode) == (shown, 0)


def run_page(text, name):
    blocks, namespace = blocks_of(text), {"__name__": "example"}
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.language == "python" and not block.is_run:
            ast.parse(block.text, name)
        elif block.language == "python":
            shown = following.text if following and following.language == "text" else ""
            assert run_python(block, name, namespace) == shown
        elif block.language == "console" and block.is_run:
            run_console(block)


@pytest.fixture
def _sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("MPLBACKEND", "agg")
    with mock.patch.dict(os.environ):  # examples may set variables
        yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def has_examples(page):
    return any(block.language in ("python", "console") for block in blocks_of(page.read_text("utf-8")))


@pytest.mark.usefixtures("_sandbox")
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_on_a_page(page):
    with skipped_without_optional_packages():
        run_page(page.read_text("utf-8"), str(page))


@pytest.mark.usefixtures("_sandbox")
@pytest.mark.parametrize(
    "text",
    [
        "```python\n1 / 3  # 0.334\n```",
        "```python\n['a', 0.5]  # ['b', 0.5]\n```",
        "```python\nprint(1)\n```\n\n```text\n2\n```",
        "```python\nprint(1)\n```",
    ],
)
def test_a_wrong_example_is_noticed(text):
    with pytest.raises(AssertionError):
        run_page(text, "page")


@pytest.mark.usefixtures("_sandbox")
@pytest.mark.parametrize("name", MODULES)
def test_examples_in_docstrings(name):
    if name.startswith("gpumetrics.plot"):
        pytest.importorskip("matplotlib")
    failed, attempted = doctest.testmod(importlib.import_module(name), verbose=False)
    assert attempted and not failed


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links_of(page):
    """The file and the anchor of each link within the repository."""
    targets = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose_of(page))
    return [((page.parent / path).resolve() if path else page.resolve(), anchor) for path, anchor in targets]


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    linked = {path for path, _ in links_of(readme)}
    assert not [page.name for page in others if page.resolve() not in linked]


def test_the_manual_names_every_function():
    named = set(re.findall(r"\w+", " ".join(map(prose_of, PAGES))))
    assert not {name for name in gm.__all__ if name.islower()} - named
