"""The manual agrees with the code: names, signatures, options, limits and links."""

import ast
import inspect
import re
from functools import reduce
from importlib import import_module

import pytest
from manual.pages import BLOCK, PAGES, each_page, text_of
from typer.main import get_command

import centroidal as ct
from centroidal.cli.main import app

LIMIT = re.compile(r'\[([^]]+)\]\(\.\./src/(\S+)\.py "(\w+)"\)')


def test_the_api_page_has_exactly_the_public_names():
    public = {f"ct.{name}" for name in ct.__all__}
    for name in ct.__all__:
        if inspect.ismodule(module := getattr(ct, name)):
            public |= {f"ct.{name}.{inner}" for inner in module.__all__}
    assert set(re.findall(r"`(ct\.[\w.]+)", text_of("docs/api.md"))) == public


@pytest.mark.parametrize(("name", "arguments"), re.findall(r"`ct\.([\w.]+)(\(.*?\))`", text_of("docs/api.md")))
def test_the_api_page_shows_true_arguments_and_defaults(name, arguments):
    parameters = inspect.signature(reduce(getattr, name.split("."), ct)).parameters
    call = ast.parse(f"f{arguments}", mode="eval").body
    required = [key for key, one in parameters.items() if one.default is one.empty and one.kind != one.VAR_KEYWORD]
    assert [argument.id for argument in call.args] == required
    for keyword in call.keywords:
        assert parameters[keyword.arg].default == ast.literal_eval(keyword.value)


def words_of(command, name):
    """The command's full name and its options, and those of the commands below it."""
    yield name
    yield from (option.opts[0] for option in command.params if option.param_type_name == "option" and not option.hidden)
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from words_of(inner, f"{name} {inner_name}")


def test_every_command_and_option_is_mentioned():
    manual = "\n".join(text_of(page) for page in PAGES if page.parent.name == "docs")
    words = set(words_of(get_command(app), "centroidal"))
    assert {"centroidal image segment", "--date-order"} < words
    assert not [word for word in sorted(words) if not re.search(rf"(?<![\w-]){word}(?![\w-])", manual)]


@pytest.mark.parametrize(
    ("figure", "module", "constant"),
    re.findall(r'\[(.[^]]*)\]\(\.\./src/(\S+)\.py "(\w+)"\)', text_of("docs/limits.md")),
)
def test_a_stated_limit_is_that_of_the_source(figure, module, constant):
    number, _, unit = figure.replace(",", "").partition(" ")
    stated = float(number) * {"": 1, "MiB": 2**20, "GiB": 2**30}[unit]
    assert stated == getattr(import_module(module.replace("/", ".")), constant)


def prose_of(page):
    return BLOCK.sub("", text_of(page))


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_relative_links_lead_somewhere(page):
    def is_broken(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors_of(target))

    links = re.findall(r"\]\(([^\s)]+)", prose_of(page))
    assert not [link for link in links if "://" not in link and is_broken(link)]
