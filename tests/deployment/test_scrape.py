"""A real Prometheus, configured as the compose file has it, scrapes a real service that needs a key."""

import base64
import re
import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest
import yaml

from tests.deployment.files import ALERTS, SERVING, load, rules, targets
from tests.support.commands import run
from tests.support.judges import error, fake_server
from tests.support.servers import free_port, program
from tests.support.service import as_json, serving, wait_until

NOT_METRICS = re.compile(
    r"""\b(?:by|on|without|ignoring)\ \(.*?\)  # lists of labels
      | \[.*?\] | \b\d[\w.]*                   # ranges and numbers
      | \b(?:and|or|unless|offset)\b | \b\w+(?=\(|\ by\ )""",
    re.VERBOSE,
)


def selectors(query):
    """Each series that it reads. `outcome=~"a|b"` gives one for each."""
    for selector in re.findall(r"[a-z_]\w*(?:\{.*?\})?", NOT_METRICS.sub(" ", query)):
        if choice := re.search(r'=~"(.*?)"', selector):
            yield from (selector.replace(choice[0], f'="{value}"') for value in choice[1].split("|"))
        else:
            yield selector


class Prometheus:
    def __init__(self, http):
        self.http, self.time = http, None

    def stop_at_a_scrape_where(self, condition):
        """Queries are then answered as of that scrape, so a later one that times out cannot empty them."""
        self.time = None
        [scrape] = wait_until(lambda: self.query(f"timestamp(memesift_ready) and on () {condition}"))
        self.time = scrape["value"][1]

    def query(self, query):
        asked = {"query": query.replace("$__rate_interval", "5m"), "time": self.time}
        answer = self.http.get("/api/v1/query", params=asked).json()
        assert answer["status"] == "success", answer
        return answer["data"]["result"]

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("/-/ready").is_success
        return False

    def missing(self, queries):
        return [each for query in queries for each in selectors(query) if not self.query(each)]


@contextmanager
def scraping(folder, port, key):
    config = load(SERVING / "compose/prometheus.yml") | {"rule_files": [str(ALERTS)]}
    config["global"]["scrape_interval"] = "1s"
    [job] = config["scrape_configs"]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{port}"]}]
    job["authorization"]["credentials_file"] = str(key)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    with (
        subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=folder) as process,
        httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False) as http,
    ):
        try:
            prometheus = Prometheus(http)
            wait_until(lambda: process.poll() is not None or prometheus.is_ready())
            assert process.poll() is None
            yield prometheus
        finally:
            process.kill()


@pytest.fixture(scope="module")
def judge():
    with fake_server() as server:
        yield server


@pytest.fixture(scope="module")
def watched(_trained_home, tmp_path_factory, judge):
    """The service, and its Prometheus."""
    program("prometheus")  # before the service is started for nothing
    folder = tmp_path_factory.mktemp("scrape")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMESIFT_HOME", str(shutil.copytree(_trained_home, folder / "home")))
        patch.setenv("MEMESIFT_DEVICE", "cpu")
        patch.setenv("MEMESIFT_WEBHOOK_URL", f"http://127.0.0.1:{free_port()}")  # for its metrics: no event is made
        patch.setenv("MEMESIFT_WEBHOOK_SECRET", base64.b64encode(bytes(32)).decode())
        patch.setenv("MEMESIFT_JUDGE_URL", judge.url)
        patch.setenv("MEMESIFT_JUDGE_MODEL", "fake")
        patch.setenv("MEMESIFT_JUDGE_KEY", "sk-of-the-judge")
        (key := folder / "prometheus.key").write_text(run("keys", "create", "prometheus").ok())
        with serving(folder / "serve.log") as service, scraping(folder, service.http.base_url.port, key) as prometheus:
            service.http.headers["authorization"] = f"Bearer {key.read_text().strip()}"
            service.wait_for_version("1")
            prometheus.stop_at_a_scrape_where("memesift_ready == 1")
            yield service, prometheus


def test_every_series_that_an_alert_reads_is_there_before_the_first_request(watched):
    _, prometheus = watched
    assert prometheus.missing(rule["expr"] for rule in rules()) == []


def test_a_wrong_name_or_label_would_be_noticed(watched):
    _, prometheus = watched
    query = 'sum by (le) (rate(memsift_ready[5m])) > 2 * max(memesift_requests_total{outcome=~"ok|fine"} offset 1d)'
    assert prometheus.missing([query]) == ["memsift_ready", 'memesift_requests_total{outcome="fine"}']


def test_a_new_service_sets_off_no_alert_but_that_it_has_never_retrained(watched):
    _, prometheus = watched
    assert [rule["alert"] for rule in rules() if prometheus.query(rule["expr"])] == ["MemesiftNeverRetrained"]


def test_every_panel_has_data_and_the_labels_that_its_legend_names(watched):
    service, prometheus = watched
    assert service.classify(1).is_success
    assert service.classify(2, image=base64.b64encode(b"no picture").decode()).status_code == 422
    two_scrapes = "count_over_time(memesift_stage_seconds_count[5m]) > 1"  # which a rate needs
    prometheus.stop_at_a_scrape_where(f"{two_scrapes} and on () memesift_refusals_total > 0")
    assert prometheus.missing(target["expr"] for target in targets()) == []
    for target in targets():
        found, named = prometheus.query(target["expr"]), set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
        assert found, target["expr"]
        assert all(named <= series["metric"].keys() for series in found), target["expr"]


def test_a_failing_judge_shows_and_is_sent_no_post_that_was_not_stored(watched, judge):
    service, prometheus = watched
    judge.reply = lambda request: error(500, str(request.headers))
    assert service.classify(3, text="unstored", store=False).is_success
    verdict = service.classify(4, text="reported").json()
    assert service.http.post("/v1/reviews", json={"id": verdict["id"], "image": as_json(4)["image"]}).is_success
    wait_until(lambda: {"text": "reported"} in [each.words for each in judge.requests])
    prometheus.stop_at_a_scrape_where('memesift_judge_requests_total{outcome="down"} > 0')
    assert prometheus.query("memesift_judge_failures_in_a_row > 0")
    assert {"text": "unstored"} not in [each.words for each in judge.requests]
    assert judge.requests[0].headers["authorization"] == "Bearer sk-of-the-judge"
    log = service.log.read_text()
    assert ("status 500" in log, "sk-of-the-judge" in log) == (True, False)
