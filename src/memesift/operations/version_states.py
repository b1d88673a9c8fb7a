"""Says what state each version is in, for the Models page and for `memesift models`."""

from collections.abc import Sequence
from typing import NamedTuple

from memesift.home import Home
from memesift.operations.replicas import running_replicas
from memesift.schema.policy import HATE
from memesift.schema.version import Replica, State, Version


class States(NamedTuple):
    by_version: dict[str, State]
    notices: list[str]
    """A sentence for each replica that does not answer with the live version."""


def version_states(home: Home, versions: Sequence[Version], policy: str = HATE) -> States:
    """`versions` are those of the policy."""
    live, replicas = next((each.version for each in versions if each.live), None), running_replicas(home.blobs)
    # Only a version of `hate` takes time to load. Another policy's is loaded for the next batch, or fails.
    behind = [replica for replica in replicas if replica.answering != live and policy == HATE]
    failing = [replica for replica in replicas if live and replica.failed_policies.get(policy) == live]
    rolled_back, lineage = home.versions.of(policy).rolled_back(), home.versions.of(policy).lineage()
    rejected = home.retrain_runs.of(policy).rejected_versions() - set(lineage)  # a person may overrule the gate

    def state(version: Version) -> State:
        name = version.version
        holds: dict[State, bool] = {  # the first that holds is shown
            "failed to load": version.live and (bool(failing) or any(name in replica.failed for replica in behind)),
            "loading": version.live and bool(behind),
            "live": version.live,
            "answering": any(replica.answering == name for replica in behind),
            "pruned": version.pruned,
            "waiting": version.waiting,
            "rolled back": name in rolled_back,
            "rejected": name in rejected,
        }
        return next((each for each in holds if holds[each]), "stored")

    notices = [_notice(live, replica) for replica in behind] if live else []
    notices += [f"Version {live} failed to load on {replica.host}. Its log says why." for replica in failing]
    return States({each.version: state(each) for each in versions}, list(dict.fromkeys(notices)))


def _notice(live: str, replica: Replica) -> str:
    answering = f"version {replica.answering}" if replica.answering else "no version"
    if live in replica.failed:
        return f"Version {live} failed to load on {replica.host}, where {answering} answers. Its log says why."
    return f"Version {live} is loading on {replica.host}, where {answering} answers meanwhile."
