from memesift.serving.runtime.load_backoff import LoadBackoff

LINEAGE = ["1", "2", "3"]


def test_a_version_that_fails_is_tried_ever_more_seldom_while_another_answers():
    attempts, tried = LoadBackoff(), []
    for now in range(1000):
        if version := attempts.next(LINEAGE, "2", now):
            attempts.failed(version, now)
            tried.append((version, now))
    assert tried == [("3", now) for now in (0, 10, 30, 70, 150, 310, 610, 910)]


def test_while_none_answers_each_gets_its_turn_however_long_a_failure_takes():
    attempts, tried = LoadBackoff(), []
    for now in range(0, 600, 100):
        assert attempts.all_failed(LINEAGE) == (len(tried) >= 3)
        tried.append(attempts.next(LINEAGE, None, now))
        attempts.failed(tried[-1], now)
    assert tried == ["3", "2", "1"] * 2


def test_a_version_that_loads_is_forgiven():
    attempts = LoadBackoff()
    attempts.failed("3", 0)
    attempts.loaded("3")
    assert (attempts.next(LINEAGE, None, 0), attempts.next(LINEAGE, "3", 0)) == ("3", None)
