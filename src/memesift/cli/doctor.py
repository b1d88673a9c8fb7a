import json
from typing import Annotated

import typer

from memesift.cli import options


def doctor(
    host: Annotated[str | None, typer.Option(metavar="H", help="As you would give it to `serve`.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="Likewise.")] = None,
    grpc_port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="Likewise.")] = None,
    as_json: options.Json = False,
) -> None:
    """Check the settings, Java, device, store, model, policies, judge and ports."""
    from memesift.operations.doctor import examine

    checks = []
    for check in examine(_describe_device, host=host, port=port, grpc_port=grpc_port):
        checks.append(check)
        if not as_json:
            print(f"{check.status:<9}{check.name:<11}{check.detail}")
    failed = [check.name for check in checks if check.status == "failed"]
    if as_json:
        print(json.dumps({"ok": not failed, "checks": [check._asdict() for check in checks]}))
    else:
        print(f"\nMend these, and run it again: {', '.join(failed)}." if failed else "\nNothing is broken.")
    if failed:
        raise typer.Exit(1)


def _describe_device(setting: str) -> str:
    """Imports PyTorch only when the device is checked, so that a broken PyTorch fails no other check."""
    from memesift.scoring.device import describe_device

    return describe_device(setting)
