from datetime import UTC, datetime

from sqlalchemy import event

from memesift.operations.retention import Retention
from tests.support.traffic import post_scores


def test_old_posts_are_found_by_id_and_not_among_all_the_memes_that_are_not_kept(home):
    post_scores(home, [0.1] * 100)
    steps = []

    @event.listens_for(home.engine, "before_cursor_execute")
    def explain(_, cursor, statement, parameters, *__):
        if "verdicts.id IN" in statement:
            steps.extend(row[3] for row in cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

    retention, now = Retention(home.engine, home.memes, home.events, home.files), datetime.now(UTC)
    list(retention.expire_posts(now, now))
    assert retention.deleted.posts == 100
    assert any("verdicts" in step for step in steps)
    assert not [step for step in steps if "ix_memes_kept" in step]
