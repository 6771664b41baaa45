"""The command line: a thin layer over the Python API, and the one place where errors become messages."""

import logging
import sys
from typing import Any

import click

from vidx.cli.demo import demo
from vidx.cli.evaluate import evaluate
from vidx.cli.experiment import experiment
from vidx.cli.export import export
from vidx.cli.features import import_features
from vidx.cli.ingest import ingest
from vidx.cli.labels import imports, label, rename, unlabel
from vidx.cli.maintain import check, forget, status
from vidx.cli.search import search, sql
from vidx.cli.serve import serve
from vidx.cli.shots import shots
from vidx.cli.train import train
from vidx.errors import UsageError, VidxError
from vidx.rows import printable
from vidx.text import valid_text


def _shown(line: str) -> str:
    return printable(valid_text(line))


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # On a terminal, first clear the line that a progress bar may be on.
        click.echo(("\r\x1b[K" if sys.stderr.isatty() else "") + _shown(record.getMessage()), err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (VidxError, OSError) as error:
            failure = click.ClickException("\n".join(map(_shown, str(error).split("\n"))))
            failure.exit_code = 2 if isinstance(error, UsageError) else 1  # type: ignore[misc]
            raise failure from error
        except Exception as error:
            if isinstance(error, RuntimeError) and str(error) == "Query interrupted":  # DuckDB's form of Ctrl-C
                raise KeyboardInterrupt from error
            if "duckdb" not in type(error).__module__:  # by name, so that --help need not import it
                raise
            advice = "If a file of the index is damaged, `vidx check` finds it."
            raise click.ClickException(f"{error}\n{advice}") from error


@click.group(cls=_Commands)
@click.version_option(package_name="vidx")
def main() -> None:
    """Index folders of video, learn concepts from labels, and rank shots through SQL."""
    logger = logging.getLogger("vidx")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)


for command in (
    *(ingest, label, imports, unlabel, rename, import_features, train, search, sql, evaluate, experiment),
    *(shots, export, serve, status, check, forget, demo),
):
    main.add_command(command)
