import tomllib

import pytest

from nextreel.services.local.roles import ROLES
from nextreel.streams.config.settings import Settings
from nextreel.streams.kafka.topics import group_id
from tests.support.kubernetes import CHART, DEPLOY, Refused, render, run

OPERATORS = ["--api-versions=keda.sh/v1alpha1", "--api-versions=monitoring.coreos.com/v1"]


def deployment(objects, role):
    return objects["Deployment", f"nextreel-{role}"]["spec"]


def variables(objects, role):
    (container,) = deployment(objects, role)["template"]["spec"]["containers"]
    return {variable["name"]: variable.get("value") or variable["valueFrom"] for variable in container["env"]}


def names(objects, kind):
    return {name for found, name in objects if found == kind}


def test_the_chart_passes_helms_lint_and_has_the_packages_version():
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART)
    version = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]["version"]
    assert f"appVersion: {version}\n" in (CHART / "Chart.yaml").read_text()


def test_the_defaults_give_a_deployment_for_each_role_and_need_no_operator():
    objects = render()
    assert names(objects, "Deployment") == {f"nextreel-{role}" for role in ROLES}
    assert not {"StatefulSet", "ScaledObject", "PodMonitor", "PrometheusRule"} & {kind for kind, _ in objects}
    assert deployment(objects, "processor")["replicas"] == 2
    assert names(objects, "PodDisruptionBudget") == {
        "nextreel-api",
        "nextreel-processor",
        "nextreel-analyzer",
    }


def test_there_is_never_a_second_learner():
    learner = deployment(render({}, *OPERATORS), "learner")
    assert (learner["replicas"], learner["strategy"]) == (1, {"type": "Recreate"})
    with pytest.raises(Refused, match="replicas"):
        render({"learner": {"replicas": 2}})


def test_an_upgrade_leaves_the_number_of_replicas_to_the_autoscalers():
    objects = render({"processor": {"autoscaling": {"lagPerReplica": 2_000_000}}}, *OPERATORS)
    assert names(objects, "HorizontalPodAutoscaler") == {"nextreel-api"}
    assert names(objects, "ScaledObject") == {"nextreel-processor", "nextreel-analyzer"}
    assert not any("replicas" in deployment(objects, role) for role in ("api", "processor", "analyzer"))
    (trigger,) = objects["ScaledObject", "nextreel-processor"]["spec"]["triggers"]
    assert trigger["metadata"]["lagThreshold"] == "2000000"
    assert trigger["metadata"]["consumerGroup"] == group_id(Settings())


def test_secrets_go_by_reference_and_the_api_key_to_the_api_alone():
    objects = render({"apiKeySecret": {"name": "ours"}, "redis": {"urlSecret": {"name": "cache"}}})
    assert names(objects, "Secret") == set()
    assert variables(objects, "api")["NEXTREEL_API_KEY"] == {
        "secretKeyRef": {"name": "ours", "key": "api-key"}
    }
    analyzer = variables(objects, "analyzer")
    assert analyzer["NEXTREEL_REDIS_URL"] == {"secretKeyRef": {"name": "cache", "key": "url"}}
    assert "NEXTREEL_API_KEY" not in analyzer


def test_a_roles_own_secrets_reach_no_other_role():
    objects = render({"environmentSecrets": ["login"], "api": {"environmentSecrets": ["keys"]}})

    def secrets(role):
        (container,) = deployment(objects, role)["template"]["spec"]["containers"]
        return [source["secretRef"]["name"] for source in container["envFrom"]]

    assert (secrets("api"), secrets("analyzer")) == (["login", "keys"], ["login"])


def test_each_secret_setting_goes_by_reference_to_the_roles_that_use_it_and_never_in_the_clear():
    secret = {name for name, field in Settings.model_fields.items() if "SecretStr" in str(field.annotation)}
    references = {name: {"name": "ours", "key": name} for name in secret - {"api_key", "redis_url"}}
    objects = render({"secretSettings": references})

    def roles_given(name):
        expected = {"secretKeyRef": references[name]}
        return {
            role for role in ROLES if variables(objects, role).get(f"NEXTREEL_{name.upper()}") == expected
        }

    assert {name: roles_given(name) for name in references} == {
        "kafka_password": set(ROLES),
        "schema_registry_password": {"processor"},
        **{f"{kind}_keys": {"api"} for kind in ("admin", "read", "write", "token", "editor")},
    }
    for name in secret:
        with pytest.raises(Refused, match=f"holds a secret in {name}"):
            render({"settings": f'{name} = "redis://:hunter2@cache"'})
    render(
        {"settings": 'kafka_key_file = "/tls/key"\nkafka_oauth_token_url = "https://login.test:8443/token"'}
    )


@pytest.mark.parametrize(
    ("values", "brokers"),
    [
        ({}, "kafka.video.svc:9092"),
        ({"kafka": {"brokers": "a:1, b.streams:2,10.0.0.1:3"}}, "a.video.svc:1,b.streams:2,10.0.0.1:3"),
        ({"keda": {"brokers": "kafka-0.kafka.video.svc:9092"}}, "kafka-0.kafka.video.svc:9092"),
    ],
)
def test_keda_gets_addresses_that_hold_in_its_own_namespace(values, brokers):
    objects = render(values, "--namespace=video", *OPERATORS)
    (trigger,) = objects["ScaledObject", "nextreel-processor"]["spec"]["triggers"]
    assert trigger["metadata"]["bootstrapServers"] == brokers


def test_the_trials_kafka_gives_an_address_that_holds_in_every_namespace():
    objects = render({"trial": {"enabled": True}}, "--namespace=video")
    properties = objects["ConfigMap", "nextreel-kafka"]["data"]["server.properties"]
    assert "advertised.listeners=PLAINTEXT://nextreel-kafka.video.svc:9092\n" in properties


def test_only_the_api_and_the_processor_run_the_slim_image():
    def images(**image):
        objects = render({"image": {"tag": "7", **image}})
        return [deployment(objects, role)["template"]["spec"]["containers"][0]["image"] for role in ROLES]

    assert images() == ["nextreel:7-slim", "nextreel:7-slim", "nextreel:7", "nextreel:7"]
    assert set(images(slimSuffix="")) == {"nextreel:7"}


def test_every_role_may_write_to_the_same_kept_volume():
    objects = render()
    claim = objects["PersistentVolumeClaim", "nextreel"]
    assert claim["spec"]["accessModes"] == ["ReadWriteMany"]
    assert claim["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    for role in ROLES:
        pod, folder = (
            deployment(objects, role)["template"]["spec"],
            variables(objects, role)["NEXTREEL_STORAGE_URL"],
        )
        assert {"name": "storage", "mountPath": folder} in pod["containers"][0]["volumeMounts"]
        assert {"name": "storage", "persistentVolumeClaim": {"claimName": "nextreel"}} in pod["volumes"]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"settings": 'schema_registry_url = "https://ada:hunter2@registry"'}, "holds a secret in schema_"),
        ({"redis": {"url": "redis://:hunter2@cache"}}, "Put the URL in a Secret"),
        ({"kafka": {"brokers": ""}}, "kafka.brokers is needed"),
        ({"kafka": {"broker": "a:9092"}}, "'broker' not allowed"),
    ],
)
def test_a_wrong_value_is_refused_with_its_reason(values, reason):
    with pytest.raises(Refused, match=reason):
        render(values)


def test_object_storage_needs_no_volume():
    objects = render({"storage": {"url": "s3://bucket/nextreel"}})
    assert names(objects, "PersistentVolumeClaim") == set()
    assert {variables(objects, role)["NEXTREEL_STORAGE_URL"] for role in ROLES} == {"s3://bucket/nextreel"}


def test_empty_lists_of_callers_let_nobody_in():
    objects = render({"networkPolicy": {"apiFrom": [], "metricsFrom": []}})
    assert names(objects, "NetworkPolicy") == {"nextreel"}
    (rule,) = objects["NetworkPolicy", "nextreel"]["spec"]["ingress"]
    assert rule["from"][0]["podSelector"]["matchLabels"]["app.kubernetes.io/instance"] == "nextreel"


def test_changed_settings_restart_every_role():
    before, after = render(), render({"settings": "partitions = 6\n"})
    assert after["ConfigMap", "nextreel"]["data"] == {"settings.toml": "partitions = 6\n"}
    assert all(deployment(before, role)["template"] != deployment(after, role)["template"] for role in ROLES)
