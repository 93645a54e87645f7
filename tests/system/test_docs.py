"""The docs' examples run, and their references match the code."""

import inspect
import os
import re
import shlex
import shutil

import click
import pytest

import abovefold
from abovefold.cli import cli, main
from abovefold_trainer.models.registry import ARCHITECTURES
from support.factories import ROOT, write_small_mind

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SETTINGS_WITH_DEFAULTS = [
    "encoder",
    "epochs",
    "seed",
    "device",
    "dimensions",
    "batch_size",
    "learning_rate",
    "weight_decay",
    "validation_share",
    "patience",
]
PUBLIC_METHODS = [name for name in vars(abovefold.Recommender) if not name.startswith("_")]


def read_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def read_inline_code(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.S | re.M)
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def parametrize_pages(language):
    pages = [page for page in PAGES if read_code_blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def format_signature(method_name):
    """Return a method's signature as the docs write it: without ``self`` or annotations."""
    signature = inspect.signature(getattr(abovefold.Recommender, method_name))
    _, *parameters = signature.parameters.values()
    untyped = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return method_name + str(inspect.Signature(untyped)).replace("'", '"')


@pytest.fixture
def working_directory(tmp_path, monkeypatch, model_directory, mind_directory):
    """The current directory, with the files that the examples assume."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("abovefold.utils.paths.get_data_directory", lambda: tmp_path)
    shutil.copytree(model_directory, "model")
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(mind_directory, "MINDsmall_train")
    write_small_mind(mind_directory, tmp_path / "MINDsmall_dev")
    return tmp_path


@parametrize_pages("python")
@pytest.mark.usefixtures("working_directory")
def test_python_examples_print_their_comments(page, capsys):
    if page.name == "README.md":  # its example continues from a shell command
        main(["add", "examples/sample.rss"])
        capsys.readouterr()
    for block in read_code_blocks(page, "python"):
        exec(block, {})
        assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", block, re.M)


@parametrize_pages("console")
def test_shell_examples_run(page, working_directory, small_encoder, run_cli):
    (working_directory / "articles.csv").write_text("".join(read_code_blocks(page, "csv")))
    transcript = "".join(read_code_blocks(page, "console"))
    for command, expected_output in re.findall(r"^\$ (.*)\n([^$]*)", transcript, re.M):
        _, *arguments = shlex.split(command)
        if arguments[0] in ("train", "tune"):  # the demo's test covers these two defaults
            arguments += ["--encoder", small_encoder, "--epochs", 1]
        result = run_cli(*arguments)
        assert result.status == 0, result.err
        assert result.out.startswith(expected_output)


def test_documented_user_export_imports(empty_recommender, tmp_path):
    [content] = read_code_blocks(ROOT / "docs/files.md", "json")
    path = tmp_path / "me.jsonl"
    path.write_text(content, "utf-8")
    assert empty_recommender.import_reader(path) == 1


def test_documented_help_is_current():
    """Set ``UPDATE_DOCS`` to regenerate the page."""
    page = ROOT / "docs/cli.md"
    introduction, heading, _ = page.read_text("utf-8").partition("## Commands\n")
    root_context = click.Context(cli, info_name="abovefold", **cli.context_settings)
    expected = introduction + heading
    for name, command in cli.commands.items():
        help_text = command.get_help(click.Context(command, root_context, name, terminal_width=88))
        expected += f"\n### {name}\n\n```text\n{help_text}\n```\n"
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(expected, "utf-8")
    assert page.read_text("utf-8") == expected


def test_documented_training_defaults_are_current():
    from abovefold_trainer.config import TrainingConfig

    text = (ROOT / "docs/training.md").read_text("utf-8")
    for name in SETTINGS_WITH_DEFAULTS:
        hybrid_default = getattr(TrainingConfig(), name)
        ncf_default = getattr(TrainingConfig(arch="ncf"), name)
        ncf_cell = "" if ncf_default == hybrid_default else ncf_default
        assert f"| `{name}` | {hybrid_default} | {ncf_cell}".strip() in text


def test_train_help_lists_every_architecture():
    [option] = [option for option in cli.commands["train"].params if "--arch" in option.opts]
    assert set(re.findall(r"[\w-]+", option.help)) >= ARCHITECTURES.keys()


def test_every_public_name_is_documented():
    spans = read_inline_code(ROOT / "docs/api.md")
    documented_names = {name for span in spans for name in re.findall(r"\w+", span)}
    assert set(abovefold.__all__) - documented_names == set()


@pytest.mark.parametrize("method_name", PUBLIC_METHODS)
def test_method_is_documented_with_its_signature(method_name):
    """A documented signature may end with ``...`` in place of its last parameters."""
    signature = format_signature(method_name)
    spans = read_inline_code(ROOT / "docs/api.md")
    prefixes = [span.removesuffix("...)") for span in spans if span.startswith(f"{method_name}(")]
    assert any(signature.startswith(prefix) for prefix in prefixes), signature


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
