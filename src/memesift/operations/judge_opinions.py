"""Shows the judge's opinion of a meme to a moderator who has answered it. No other route gives out an opinion."""

from memesift.home import Home
from memesift.schema.trust import JudgeOpinion
from memesift.store import judgements
from memesift.store.labels import labelled_meme


def opinion_after(home: Home, label_id: int, who: str) -> JudgeOpinion | None:
    """Returns the opinion under the policy of a standing label, but only to the person who gave that label.

    There is none after a blind task, as having an opinion would tell a second opinion from a check or an audit.
    """
    model, label = home.settings.judge_model, home.labels.get(label_id)
    if not (model and label and label.who == who) or label.undone_at or home.blind_tasks.was_given_blind(label):
        return None
    policy = home.policies.get(label.policy)
    with home.engine.connect() as connection:
        meme = labelled_meme(connection, label_id)
        [judgement] = judgements.about(connection, model, policy, [meme]) if meme else [None]
    return JudgeOpinion.model_validate(judgement, from_attributes=True) if judgement else None
