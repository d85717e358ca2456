import subprocess

import pytest

from tests import compose


def test_only_the_web_app_is_published_and_everything_is_checked_and_kept():
    services = compose.config()["services"]
    assert set(services) == {"postgres", "redis", "migrate", "web", "worker", "beat", "scorer"}
    assert [name for name, service in services.items() if service.get("ports")] == ["web"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert services["web"]["volumes"] == services["worker"]["volumes"] == services["scorer"]["volumes"]
    assert services["postgres"]["volumes"]


def test_there_is_no_default_database_password():
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        compose.config(password="")
    assert b"put a password in .env" in refusal.value.stderr


def test_the_gpu_variant_gives_the_worker_and_the_scorer_a_gpu_and_a_cuda_torch():
    services = compose.config("docker-compose.gpu.yml")["services"]
    for service in (services["worker"], services["scorer"]):
        assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
        assert "cpu" not in service["build"]["args"]["TORCH_INDEX"]
    assert services["worker"]["environment"]["RANKWELL_TRAINING"] == "true"
