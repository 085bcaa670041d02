"""The manual: its examples run, its links resolve, and it names only what exists.

Each page's examples run in order, in a folder that `doc_world` furnishes. Python blocks share the page's
names, and begin with `zoo`, `np`, `tf`, `keras` and `records`. One that opens with `# NAME.py` is saved so.
"""

import ast
import copy
import functools
import inspect
import pkgutil
import re
import shlex
import shutil
import tomllib
from pathlib import Path
from urllib.parse import unquote

import keras
import numpy as np
import pytest
import tensorflow as tf
from markdown_it import MarkdownIt

import zoo
from tests.doc_world import ROOT, furnish, tiny_architectures
from zoo.cli.main import COMMANDS, run
from zoo.models import catalogue

PAGES = sorted(
    page.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "datasets/*/*.md", "tfrecords/*.md", "colab/*.md")
    for page in ROOT.glob(pattern)
)
each_page = pytest.mark.parametrize("page", PAGES)
# A file stands in for this camera.
CAMERA = "rtsp://camera/1"
PUBLIC_DATA = "|".join(path.name for path in ROOT.glob("datasets/*") if path.name != "office")
# What needs a server, a camera, a full dataset or a paper's recipe is only parsed. test_cli.py runs the demo.
OUT_OF_REACH = re.compile(
    r"://|--server|server=|/dev/|^zoo (stream|convert)( [^-]\S*)* \d( |$)|^zoo serve(?!.* --print)|^zoo demo"
    rf"|\b({PUBLIC_DATA}|UCF-101|stitched)|tensorflow_datasets/|--flagfile"
)
PLACEHOLDER = re.compile(r"(?<=[ =])[A-Z]+(\.\.\.)?(?= |$)")


@functools.cache
def tokens(path):
    return MarkdownIt().enable("table").parse((ROOT / path).read_text(encoding="utf-8"))


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def examples(page):
    """(language, text) of each Python block, and of each line of the other blocks."""
    for token in tokens(page):
        if token.type == "fence" and token.info == "python":
            yield "python", token.content
        elif token.type in ("fence", "code_block"):
            for line in token.content.replace("\\\n", " ").splitlines():
                yield "shell", re.sub(r"\s+#.*", "", line).strip()


def arguments_of(line):
    """With every `[optional part]` given, and the first of any `a|b`."""
    return shlex.split(re.sub(r"(?<=\w)\|[\w|]+", "", re.sub(r" \[(--[^]]*)\]", r" \1", line)))[1:]


def command_named(name):
    assert name in COMMANDS
    return copy.copy(pkgutil.resolve_name(f"zoo.cli.{name}:command"))


def check_flag_names(line):
    known = {*command_named(line.split()[1]).flags, "flagfile", "help"}
    for flag in re.findall(r"(?<![\w\"-])--([\w-]+)", line):
        assert {flag.replace("-", "_"), flag.removeprefix("no")} & known, f"{line} has no --{flag}"


def parse_command(line):
    """The real parser reads it, with any flag file, and the action only checks a builder's options."""
    name, *arguments = arguments_of(line)
    command = command_named(name)

    @functools.wraps(command.action)
    def check(flags, *_):
        if name == "train" and "model" in flags:
            known = {*catalogue.default_options(flags["model"]), *inspect.signature(zoo.Teaching).parameters}
            assert {option.partition("=")[0] for option in flags.get("option", ())} <= known, line

    command.action = check
    command.invoke(arguments)


def parse_python(code):
    for call in ast.walk(ast.parse(code)):
        if isinstance(call, ast.Call) and re.fullmatch(r"zoo(\.\w+)+", name := ast.unparse(call.func)):
            keywords = {keyword.arg: None for keyword in call.keywords}
            inspect.signature(pkgutil.resolve_name(name)).bind(*call.args, **keywords)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    with pytest.MonkeyPatch.context() as patch, tiny_architectures():
        patch.chdir(folder)
        patch.setenv("ZOO_HOME", str(folder / "home"))
        furnish()
    return folder


def runnable(page):
    found = [(kind, text) for kind, text in examples(page) if kind == "python" or text.startswith("zoo ")]
    return [(kind, text.replace(CAMERA, "camera.mp4")) for kind, text in found]


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)))
def test_examples_run(page, world, tmp_path, monkeypatch):
    folder = shutil.copytree(world, tmp_path / "work")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("ZOO_HOME", str(folder / "home"))
    names = {"__name__": "__main__", "zoo": zoo, "np": np, "tf": tf, "keras": keras}
    names["records"] = zoo.Records("tfrecords/gym")
    keras.utils.set_random_seed(0)
    with tiny_architectures():
        for kind, text in runnable(page):
            print(text)  # pytest shows it if the example fails
            if kind == "python" and OUT_OF_REACH.search(text):
                parse_python(text)
            elif kind == "python":
                if file := re.match(r"# (\w+\.py)\n", text):
                    Path(file[1]).write_text(text, encoding="utf-8")
                exec(compile(text, page, "exec"), names)
            elif PLACEHOLDER.search(text):
                check_flag_names(text)
            elif OUT_OF_REACH.search(text):
                parse_command(text)
            else:
                assert run(arguments_of(text)) == 0, text


def test_no_example_of_the_readme_is_only_parsed():
    texts = [text for _, text in runnable("README.md")]
    assert len(texts) > 4
    assert not [text for text in texts if OUT_OF_REACH.search(text) or PLACEHOLDER.search(text)]


@each_page
def test_what_a_page_names_exists(page):
    targets = re.findall(r"^([\w./-]+):", (ROOT / "Makefile").read_text(encoding="utf-8"), re.M)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = [text for kind, text in examples(page) if kind == "shell"]
    for line in lines + [token.content for token in inline(page, "code_inline")]:
        if found := re.search(r"(?:^|bin/)(zoo [a-z]+\b.*)", line):
            check_flag_names(found[1])
        if found := re.match(r"make ([\w./-]+)", line):
            assert found[1] in targets, line
        if found := re.match(r"@?(zoo(\.\w+)+)", line):
            pkgutil.resolve_name(found[1])
        for extra in re.findall(r'"\.\[(\w+)\]"', line):
            assert extra in project["optional-dependencies"], line
        for module in re.findall(r"-m (benchmarks[\w.]*)", line):
            assert (ROOT / module.replace(".", "/")).with_suffix(".py").is_file(), line
        for path in re.findall(r"\b(?:tests|benchmarks|docs)/[\w/]+\.py", line):
            assert (ROOT / path).is_file(), line


def anchors(path):
    """As GitHub makes them from the headings."""
    page = tokens(path)
    titles = [page[number + 1].content for number, token in enumerate(page) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each relative link or picture."""
    for token in inline(page, "link_open", "image"):
        target, _, anchor = unquote(token.attrs.get("href") or token.attrs["src"]).partition("#")
        if "://" not in target:
            yield ((ROOT / page).parent / target if target else ROOT / page).resolve(), anchor


@each_page
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors(path), f"{path} has no #{anchor}"


def test_the_readme_links_every_page_and_names_every_model():
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} <= {path for path, _ in links("README.md")}
    ours = {name for name in zoo.list_models() if catalogue._is_ours(catalogue._entries[name].builder)}
    assert ours <= {token.content for token in inline("README.md", "code_inline")}


def test_the_api_page_is_complete_and_true():
    entries = re.findall(r"^\| `(.+?)` \|", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.M)
    assert {entry.split()[1] for entry in entries if entry.startswith("zoo ")} == set(COMMANDS)
    named = dict(entry[4:].rstrip(")").partition("(")[::2] for entry in entries if entry.startswith("zoo."))
    assert named.keys() == set(zoo.__all__)
    for name, parameters in named.items():
        if shown := re.findall(r"\w+", parameters):
            assert list(inspect.signature(getattr(zoo, name)).parameters)[: len(shown)] == shown
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("zoo/**/*.py"))
    assert set(re.findall(r'"(ZOO_[A-Z_]+)"', source)) <= set(entries)
