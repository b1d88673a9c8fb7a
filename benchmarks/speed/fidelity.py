"""The precision that serves against fp32, on the file's memes that the version did not learn from."""

import numpy as np
from scipy.special import logit

from benchmarks.speed.bench import Bench
from benchmarks.tables import bootstrapped, print_table, share
from memesift.home import Home
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Row, Rows
from memesift.matching.near_duplicates import group_copies
from memesift.models.cache import MemoryCache
from memesift.schema.meme import TRAINING_SPLITS
from memesift.scoring.scorer import Scorer
from memesift.stats.metrics import auroc
from memesift.stats.thresholds import decide, effective_thresholds
from memesift.training.evaluate import score_all

AGREEMENT = ["same decision", "mean score change", "largest", "mean change in log-odds"]

_REBATCHED = 64


def agreement(bench: Bench, found: np.ndarray, exact: np.ndarray) -> list[str]:
    """Returns the figures that `AGREEMENT` names, for two lists of scores of the same memes."""
    thresholds, moved = effective_thresholds(bench.card, bench.home.settings), np.abs(found - exact)
    same = np.array([decide(one, thresholds) == decide(other, thresholds) for one, other in np.c_[found, exact]])
    return [
        share(same),
        f"{moved.mean():.4f}",
        f"{moved.max():.4f}",
        f"{np.abs(logit(found) - logit(exact)).mean():.3f}",
    ]


def against_fp32(bench: Bench) -> None:
    """Features are kept in the usual home."""
    home = bench.home
    learnt = {each.meme.key for each in home.versions.examples(bench.card.version) if each.split in TRAINING_SPLITS}
    rows = [row.on_disk() for row in Rows(bench.file, Layout(), labelled=True) if isinstance(row, Row)]
    rows = [row for row in rows if row.meme.key not in learnt]
    memes, violates = [row.meme for row in rows], np.array([row.violates for row in rows])
    if len(set(violates)) < 2:
        print(f"\nVersion {bench.card.version} learnt from these memes, so they cannot show its fidelity.")
        return
    in_fp32 = Home(home.settings.model_copy(update={"precision": "fp32"}))
    scorers = [Scorer.from_home(each, cache=home.features) for each in (home, in_fp32)]
    fast, exact = (np.array([score.calibrated for score in score_all(each, memes, "Scoring")]) for each in scorers)
    figures = [
        *agreement(bench, fast, exact),
        f"{100 * auroc(exact, violates):.2f}",
        bootstrapped(
            lambda at: auroc(fast[at], violates[at]) - auroc(exact[at], violates[at]), group_copies(memes), "+.2f"
        ),
    ]
    header = [*AGREEMENT, "AUROC in fp32", "its change"]
    print_table(f"{scorers[0].model.engine.precision} against fp32, on {len(memes):,} memes", header, [figures])

    some = memes[:_REBATCHED]
    together, alone = (Scorer.from_home(home, cache=MemoryCache()) for _ in range(2))
    apart = [
        abs(score.calibrated - alone.score([meme])[0].calibrated)
        for meme, score in zip(some, together.score(some), strict=True)
    ]
    print(f"\nOf {len(some)} memes scored together and then alone, the most that one moved is {max(apart):.1e}.")
