from memesift.registry.model_store import add_version
from tests.support.service import have_ended, serving, wait_until


def test_it_outlives_a_broken_version_a_dead_worker_and_a_dead_jvm_and_takes_torchserve_with_it(trained, tmp_path):
    with serving(tmp_path / "serve.log") as service:
        service.wait_for_version("1")

        (tmp_path / "no weights").mkdir()
        card, examples = trained.versions.get().card, trained.versions.examples("1")
        add_version(trained, tmp_path / "no weights", card, examples, "broken", live=True)
        wait_until(lambda: service.metric("model_loads_total", outcome="failed"))
        assert service.classify(1).json()["model_version"] == "1"
        wait_until(lambda: "Version 2 cannot be loaded" in service.log.read_text())

        [worker] = wait_until(
            lambda: workers if len(workers := service.descendants("model_service_worker")) == 1 else []
        )
        worker.kill()
        wait_until(lambda: service.http.get("/readyz").status_code == 503)
        service.wait_for_version("1")
        assert service.classify(1).json()["hateful"]

        [java] = service.descendants("org.pytorch.serve.ModelServer")
        java.kill()
        wait_until(lambda: service.http.get("/readyz").status_code == 503)
        refused = service.classify(1)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
        service.wait_for_version("1")
        assert service.classify(1).json()["hateful"]

        family = service.descendants()
        service.process.kill()
        wait_until(lambda: have_ended(family), seconds=20)
