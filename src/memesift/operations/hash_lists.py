"""Imports hash lists from files, and makes one of the pictures that people have labelled."""

import logging
import re
from contextlib import suppress

from memesift.home import Home
from memesift.inputs.hash_lists import read_hash_list
from memesift.inputs.pictures import decode_picture
from memesift.inputs.places import Place
from memesift.schema.errors import BadInputError, MemesiftError
from memesift.schema.hash_list import ListRule, StoredList
from memesift.schema.meme import PDQ_BYTES, Meme
from memesift.store.memes import Memes

log = logging.getLogger(__name__)

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}")


def import_list(home: Home, file: Place, rule: ListRule) -> tuple[StoredList, int]:
    """Imports all of a file or none of it. Also returns how many of its entries were of other types or harmless."""
    if not _NAME.fullmatch(rule.name):
        raise BadInputError(
            "A list's name has 1 to 40 letters, digits, full stops, hyphens or underscores, "
            "and starts with a letter or a digit."
        )
    policy, (hashes, left_out) = home.policies.get(rule.policy), read_hash_list(file)
    saved = home.hash_lists.save(rule, hashes)
    if not policy.enabled:
        log.warning("The list does nothing until its policy is on. Run: memesift policies enable %s", policy.name)
    return saved, left_out


def labelled_hashes(home: Home, policy: str) -> bytes:
    """Returns the hashes of the pictures whose violating label is in force, end to end.

    It leaves out a meme that was posted with a caption, as its label may be about that and not about the picture.
    """
    standing = home.labels.standing(home.policies.get(policy).name)
    pictured = [each.meme for each in standing if each.label.violates and each.meme.pdq and not each.meme.caption]
    exact = [_standard_hash(home.memes, meme) for meme in pictured]
    if lacking := exact.count(b""):
        log.warning("Pictures that were not kept: %d. Their hashes are of a thumbnail, and match less well.", lacking)
    return b"".join(dict.fromkeys(found or meme.pdq or b"" for found, meme in zip(exact, pictured, strict=True)))


def _standard_hash(memes: Memes, meme: Meme) -> bytes:
    """Returns the hash of the picture at its full size, as other platforms compute it, or nothing if it is gone."""
    with suppress(MemesiftError):
        if image := memes.image(meme):
            return decode_picture(image).pdq_variants[:PDQ_BYTES]
    return b""
