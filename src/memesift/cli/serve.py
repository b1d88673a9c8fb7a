import gc
import json
import logging
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from memesift.cli import logs, options


def serve(
    host: Annotated[
        str | None,
        typer.Option(
            metavar="H", help="The address to listen on. Beyond loopback, it needs a key.  [default: 127.0.0.1]"
        ),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="For HTTP; 0 picks a free one.  [default: 8000]")
    ] = None,
    grpc_port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="For gRPC; 0 picks a free one.  [default: 50051]")
    ] = None,
    retrain_every: Annotated[
        str | None, typer.Option(metavar="INTERVAL", help="Also retrain, at low priority, such as every 6h.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the two addresses as JSON.")] = False,
) -> None:
    """Serve the live version over HTTP and gRPC, until Ctrl-C or SIGTERM."""
    seconds = options.interval(retrain_every, "--retrain-every")

    gc.disable()  # during the imports, which it would otherwise scan many times

    import asyncio

    from memesift.operations.schedule import retraining
    from memesift.registry.starter import starter_advice
    from memesift.schema.settings import Settings
    from memesift.serving.gateway.request_log import add_request_id
    from memesift.serving.gateway.server import serve
    from memesift.serving.gateway.service import STORE_TIMEOUT

    gc.freeze()
    gc.enable()

    def announce(http: str, grpc: str) -> None:
        lines = f"HTTP on {http}\ngRPC on {grpc}\nThe console is at {http}/review"
        print(json.dumps({"http": http, "grpc": grpc}) if as_json else lines, flush=True)

    if (log_format := Settings.load().log_format) == "auto":
        log_format = "text" if sys.stderr.isatty() else "json"
    logs.set_format(log_format)
    logs.handler.addFilter(add_request_id)
    home = options.open_home(STORE_TIMEOUT, host=host, port=port, grpc_port=grpc_port, log_format=log_format)
    if advice := starter_advice(home):
        logging.getLogger(__name__).warning("%s", advice)
    arguments = ["--json"] if log_format == "json" else []
    with retraining(seconds, home.settings, arguments, sys.stderr) if seconds else nullcontext():
        asyncio.run(serve(home, announce))
