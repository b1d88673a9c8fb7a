"""Describes the model of a policy that has no trained version: its rule on the starter, or its own classifier."""

from typing import Any

from memesift import __version__
from memesift.schema.card import STARTER, UNMEASURED, Calibration, ModelCard, ScoreCounts, Thresholds
from memesift.schema.meme import PREPROCESSING
from memesift.schema.policy import Policy

_UNCALIBRATED = "No label has calibrated it, so it can send a post to review and never blocks one."


def untrained_card(policy: Policy, starter: ModelCard | None) -> ModelCard:
    """Returns the card of the policy's version `starter`. It has none of the starter's figures, which are for hate."""
    fields: dict[str, Any] = {"preprocessing": PREPROCESSING, "encoder": "", "downloads": [], "recipe": {}}
    if policy.model:
        source = policy.model.model_dump(include={"name", "revision"})
        labels = {"hateful_labels": policy.model.labels, "multi_label": policy.model.multi_label}
        fields["recipe"] = {"name": "classifier", "model": "classifier", "classifier": source, **labels}
        fields["downloads"] = [source]
    else:
        fields |= starter.model_dump(include={*fields, "languages"}) if starter else {}
        fields["recipe"] |= {"name": "rule", "model": "fusion", "rule": policy.rule, "decisions": {}}
    return ModelCard(
        version=STARTER,
        policy=policy.name,
        revision=policy.revision,
        parent=None,
        created=policy.created_at,
        memesift=__version__,
        calibration=Calibration(),
        thresholds=Thresholds(),
        held_out=UNMEASURED,
        held_out_scores=ScoreCounts(hateful=[], harmless=[]),
        files=[],
        counts=[],
        checkpoints=[],
        validation=UNMEASURED,
        notes=[_UNCALIBRATED],
        **fields,
    )
