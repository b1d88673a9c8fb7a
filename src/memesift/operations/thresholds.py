"""Works out the thresholds with which the service decides under a policy, and stores an admin's changes to them."""

from collections.abc import Iterator, Sequence

from memesift.home import Home
from memesift.operations.versions import check_still_live
from memesift.policies.threshold_choices import choice_in_force, outranking_setting, takes_the_default_budget
from memesift.schema.card import ModelCard, Thresholds
from memesift.schema.errors import BadInputError
from memesift.schema.policy import Policy
from memesift.schema.settings import FILE_NAME
from memesift.schema.threshold_choice import ThresholdChoice, ThresholdRequest, ThresholdState
from memesift.stats.thresholds import LEAST_SCORES, effective_thresholds, policy_thresholds
from memesift.store.recent_scores import RecentScores, memes_in_the_last_day

_CHOICES_SHOWN = 10


def thresholds_in_force(home: Home, name: str) -> Thresholds:
    return thresholds_of(home, home.versions.of(name).get().card)


def thresholds_of(home: Home, card: ModelCard, recent: Sequence[float] | None = None) -> Thresholds:
    """Returns the thresholds that a version has when it is live. Pass its `recent` scores if they have been read."""
    policy, choice = home.policies.get(card.policy), choice_for(home, card)
    by_default = takes_the_default_budget(policy, card.is_calibrated, home.settings)
    if recent is None:
        recent = recent_scores(home, card) if (choice.budget if choice else by_default) else ()
    budgeted = recent if choice or by_default else ()
    return policy_thresholds(policy, effective_thresholds(card, home.settings), home.settings, budgeted, choice)


def choice_for(home: Home, card: ModelCard) -> ThresholdChoice | None:
    choices = home.threshold_choices.standing()[card.policy]
    return choice_in_force(choices, home.policies.get(card.policy), card.version, home.settings)


def recent_scores(home: Home, card: ModelCard) -> Sequence[float]:
    (recent := RecentScores(home.engine)).read()
    return recent.of(home.policies.get(card.policy), card.version)


def threshold_state(home: Home, card: ModelCard, recent: Sequence[float]) -> ThresholdState:
    """Describes the thresholds of a live version, whose `recent` scores are given."""
    policy, choice = home.policies.get(card.policy), choice_for(home, card)
    choices, setting = home.threshold_choices.standing()[policy.name], outranking_setting(policy, home.settings)
    if setting:
        origin = f"the setting `{setting}`"
    elif choice:
        origin = f"{choice}, which {choice.who} set"
    else:
        origin = f"version {card.version}" if card.is_calibrated or policy.is_urgent else "the default review budget"
    return ThresholdState(
        policy=policy.name,
        version=card.version,
        thresholds=thresholds_of(home, card, recent),
        origin=f"It comes from {origin}.",
        notices=list(_notices(policy, card, choices, choice, setting, len(recent))),
        takes_a_budget=not policy.is_urgent,
        choice=choice,
        choices=choices[-_CHOICES_SHOWN:],
    )


def set_threshold(
    home: Home, name: str, request: ThresholdRequest, *, live: str | None = None, latest: int | None = None
) -> None:
    """Stores an admin's choice. With `live` or `latest`, it refuses if the version or the last choice is another."""
    policy, card = home.policies.get(name), (versions := home.versions.of(name)).get().card
    check_still_live(versions, live)
    if request.review_threshold is not None:
        check_not_above_block(request.review_threshold, thresholds_of(home, card, recent=()))
    if request.reviews_per_day:
        if policy.is_urgent:
            raise BadInputError(f"The policy {name} is urgent, so it takes no budget. Fix a threshold instead.")
        if not (traffic := request.memes_per_day or daily_traffic(home)):
            raise BadInputError("There is too little traffic to measure a whole day's, so give the memes per day too.")
        if request.reviews_per_day >= traffic:
            raise BadInputError(f"That budget would send all {traffic:,} memes a day to review. Choose a smaller one.")
        request = request.model_copy(update={"memes_per_day": traffic})
    home.threshold_choices.add(policy, card.version, request, latest)


def check_not_above_block(review: float, thresholds: Thresholds) -> None:
    if thresholds.block is not None and review > thresholds.block:
        raise BadInputError(f"The review threshold {review:g} is above the block threshold, {thresholds.block:g}.")


def daily_traffic(home: Home) -> int | None:
    """Returns the distinct memes per day, as set or as measured. Returns None if too few were posted to measure."""
    traffic = home.settings.memes_per_day or memes_in_the_last_day(home.engine)
    return traffic if home.settings.memes_per_day or traffic >= LEAST_SCORES else None


def _notices(
    policy: Policy,
    card: ModelCard,
    choices: Sequence[ThresholdChoice],
    in_force: ThresholdChoice | None,
    setting: str | None,
    scored: int,
) -> Iterator[str]:
    """Says why the admin's last choice does not decide the threshold, if it does not."""
    last = choices[-1] if choices else None
    if setting:
        yield (
            f"The setting `{setting}` outranks any budget or threshold that an admin sets. To let theirs apply, "
            f"remove it from {FILE_NAME} or the environment, and restart."
        )
    elif last and last.budget and policy.is_urgent:
        yield "The policy is now urgent, so its budget does not apply."
    elif last and last.budget and scored < LEAST_SCORES:
        yield (
            f"Version {card.version} has scored {scored} recent memes. It keeps its own threshold until it has scored "
            f"{LEAST_SCORES}, and then follows the budget."
        )
    elif last and last.review_threshold is not None and not in_force:
        model = f"version {last.version}" if last.version != card.version else f"revision {last.revision}"
        yield f"The threshold {last.review_threshold:g} was set for {model}, whose scores differ, so it does not apply."
