"""`vidx serve`."""

import os
import signal
from pathlib import Path

import click

import vidx
from vidx.cli.options import index_option


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8439, or the next that is free]")
@click.option("--host", default="127.0.0.1", show_default=True, help="On any other than loopback, a token is required.")
@click.option("--open", "browse", is_flag=True, help="Open the page in the browser.")
@index_option
def serve(port: int | None, host: str, browse: bool, folder: Path | None) -> None:
    """Search, play, teach and export on a local web page.

    The token is $VIDX_TOKEN, or else a new random one. It is part of the address that is printed.

    \b
    vidx serve --open
    """
    from vidx.web.server import Server

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was taught is still trained
    with Server(vidx.open(folder), host, port, os.environ.get("VIDX_TOKEN")) as server:
        click.echo(server.url)
        click.echo("Open that address in a browser. Press Ctrl-C to stop.", err=True)
        if browse:
            click.launch(server.url)
        server.run()
