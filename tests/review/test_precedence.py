from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from memesift.review.precedence import for_each_post, label_for_post
from memesift_client.replies import Label

NOW = datetime(2026, 1, 1, tzinfo=UTC)
IDS, REFS = st.sampled_from("abcd"), st.sampled_from([None, "", "r", "s"])
LABELS = st.builds(
    Label.model_construct,
    label_id=st.integers(1, 99),
    id=st.none() | IDS,
    ref=REFS,
    scope=st.sampled_from(["meme", "post"]),
    source=st.sampled_from(["moderator", "appeal"]),
    undone_at=st.sampled_from([None, NOW]),
)


@given(st.lists(LABELS, max_size=5), IDS, REFS)
def test_the_quick_way_for_many_posts_rules_as_the_way_for_one(labels, verdict, ref):
    assert for_each_post(labels)(verdict, ref) is label_for_post(labels, verdict, ref)
