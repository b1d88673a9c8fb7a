"""The alert rules, by promtool, and what must be kept in step with them."""

import re
from pathlib import Path

from memesift.schema import errors
from tests.deployment.files import ROOT, SERVING, check, load, rules

CASES = sorted(Path(__file__).with_name("alerts").glob("*.yml"))


def test_the_alerts_fire_when_they_should_and_not_before():
    check("promtool", "test", "rules", *CASES)


def test_every_alert_has_a_case_in_which_it_fires():
    checks = [each for path in CASES for case in load(path)["tests"] for each in case["alert_rule_test"]]
    assert {each["alertname"] for each in checks if each["exp_alerts"]} == {rule["alert"] for rule in rules()}


def test_every_alert_points_to_its_own_section_of_the_manual():
    sections = re.findall(r"^### (Memesift\w+)$", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    assert sections == [rule["alert"] for rule in rules()]
    for rule in rules():
        assert rule["annotations"]["runbook"] == f"docs/operations.md#{rule['alert'].lower()}"


def test_the_alert_on_errors_counts_exactly_those_that_are_our_fault():
    [query] = [rule["expr"] for rule in rules() if rule["alert"] == "MemesiftErrors"]
    kinds = [
        each for each in vars(errors).values() if isinstance(each, type) and issubclass(each, errors.MemesiftError)
    ]
    counted = re.search(r'outcome=~"(.*?)"', query)[1].split("|")
    assert set(counted) == {kind.code for kind in kinds if kind.status >= 500}


def test_prometheus_accepts_the_configuration_for_one_machine_and_finds_the_rules():
    assert f"{len(rules())} rules found" in check("promtool", "check", "config", SERVING / "prometheus.yml")
