"""`vidx demo`."""

import shlex
from pathlib import Path

import click

from vidx.cli.options import PATH
from vidx.errors import FileError

_NOTE = "ABOUT.txt"
_RENDERED = "This footage was rendered by `vidx demo`. It is drawn, not filmed, and far easier than real video."
_BEST_BY_VIDEO = "SELECT path, max(score) AS best FROM top_shots('boat', 20) GROUP BY path ORDER BY best DESC LIMIT 3"


@click.command()
@click.argument("folder", type=PATH, default="vidx-demo")
def demo(folder: Path) -> None:
    """Render a small labelled collection into FOLDER (./vidx-demo), and run the whole job on it.

    \b
    vidx demo
    """
    from vidx.demo.collection import render_collection

    note = folder / _NOTE
    if folder.exists() and any(folder.iterdir()) and not (note.is_file() and note.read_bytes() == _RENDERED.encode()):
        raise FileError(folder, "holds other files. Name a new folder: vidx demo FOLDER")
    click.echo(f"{_RENDERED}\nA first run also compiles the numerical code, which later runs reuse.", err=True)
    folder.mkdir(parents=True, exist_ok=True)
    note.write_text(_RENDERED)
    if not (folder / "test.csv").exists():
        render_collection(folder)
    index = ["--index", str(folder / "index")]
    root = click.get_current_context().find_root().command
    for command in (
        ["ingest", str(folder / "footage")],
        ["label", str(folder / "train.csv")],
        ["train"],
        ["search", "boat", "--top", "5"],
        ["sql", _BEST_BY_VIDEO],
        ["eval", str(folder / "test.csv"), "--per-topic"],
    ):
        click.secho(f"\n$ {_shown([*command, *index])}", bold=True, err=True)
        if status := root.main([*command, *index], "vidx", standalone_mode=False):
            raise click.exceptions.Exit(status)
    click.echo("\nThe score is for rendered videos that training never saw. What to try next:\n", err=True)
    for command in (
        ["serve", "--open", *index],
        ["sql", "-f", "both_concepts", "--set", "a=boat", "--set", "b=mountain", *index],
        ["export", "boat", "--top", "3", "--to", str(folder / "boats"), *index],
        ["ingest", "YOUR-FOOTAGE"],
    ):
        click.echo(f"  {_shown(command)}", err=True)


def _shown(words: list[str]) -> str:
    return " ".join(["vidx", *(f'"{word}"' if word == _BEST_BY_VIDEO else shlex.quote(word) for word in words)])
