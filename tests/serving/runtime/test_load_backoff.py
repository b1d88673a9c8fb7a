from memesift.serving.runtime.load_backoff import LoadBackoff

LINEAGE = ["1", "2", "3"]


def test_a_version_that_fails_is_tried_ever_more_seldom_while_another_answers():
    backoff, tried = LoadBackoff(), []
    for now in range(1000):
        if version := backoff.next(LINEAGE, "2", now):
            backoff.failed(version, now)
            tried.append((version, now))
    assert tried == [("3", now) for now in (0, 10, 30, 70, 150, 310, 610, 910)]


def test_while_none_answers_each_gets_its_turn_however_long_a_failure_takes():
    backoff, tried = LoadBackoff(), []
    for now in range(0, 600, 100):
        assert backoff.all_failed(LINEAGE) == (len(tried) >= 3)
        tried.append(backoff.next(LINEAGE, None, now))
        backoff.failed(tried[-1], now)
    assert tried == ["3", "2", "1"] * 2


def test_a_version_that_loads_is_forgiven():
    backoff = LoadBackoff()
    backoff.failed("3", 0)
    backoff.loaded("3")
    assert (backoff.next(LINEAGE, None, 0), backoff.next(LINEAGE, "3", 0)) == ("3", None)
