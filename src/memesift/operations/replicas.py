"""Records in the home's blobs which version each running service answers with."""

import logging
import time
from contextlib import suppress

from memesift.schema.errors import StoreUnavailableError
from memesift.schema.version import Replica
from memesift.store.blobs import Blobs

log = logging.getLogger(__name__)

REPORT_EVERY = 10  # seconds
_SILENT_AFTER = 45  # seconds without a report, after which a replica is taken to have been killed
_FOLDER = "replicas"


def report_replica(blobs: Blobs, name: str, replica: Replica) -> None:
    blobs.write(f"{_FOLDER}/{name}.json", replica.model_dump_json().encode())


def remove_replica(blobs: Blobs, name: str) -> None:
    blobs.delete(f"{_FOLDER}/{name}.json")


def remove_silent_replicas(blobs: Blobs) -> None:
    for each in blobs.under(_FOLDER):
        if time.time() - each.changed > _SILENT_AFTER:
            blobs.delete(each.name)


def running_replicas(blobs: Blobs) -> list[Replica]:
    found = []
    try:
        for each in blobs.under(_FOLDER):
            if each.name.endswith(".json") and time.time() - each.changed <= _SILENT_AFTER:
                with suppress(FileNotFoundError):  # it has just stopped
                    found.append(Replica.model_validate_json(blobs.read(each.name)))
    except StoreUnavailableError as error:  # the versions can still be listed, as they are in the database
        log.warning("It is not known which version the service answers with. %s", error)
    return sorted(found, key=lambda replica: replica.host)
