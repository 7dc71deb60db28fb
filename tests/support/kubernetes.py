"""Helm, and a real Kubernetes API server on loopback. It has no nodes, so it admits pods and runs none."""

import contextlib
import json
import os
import secrets
import subprocess
from pathlib import Path

import yaml

from nextreel.services.local.child import Child
from nextreel.services.local.ports import accepts_connections, free_port
from nextreel.services.local.process import Process
from nextreel.services.local.programs import conda_programs

DEPLOY = Path(__file__).parents[2] / "deploy"
CHART = DEPLOY / "helm/nextreel"
PACKAGES = {
    "docker-compose": "docker-compose=5",
    "etcd": "etcd",
    "helm": "kubernetes-helm=4",
    "kube-apiserver": "kubernetes-server=1.34",
    "kubectl": "kubernetes-client=1.34",
    "openssl": "openssl",
    "prometheus": "prometheus",
}


def tool(name):
    return conda_programs(PACKAGES[name]) / name


class Refused(AssertionError):
    pass


def run(name, *arguments, given=None, env=None, cwd=None):
    """The tool's output. Unless `env` names a cluster, it knows of none."""
    done = subprocess.run(
        [tool(name), *arguments],
        input=given,
        env=os.environ | {"KUBECONFIG": os.devnull} | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Refused(done.stdout + done.stderr)
    return done.stdout


def render(values=None, *options):
    """The chart's objects, by kind and name."""
    text = run("helm", "template", "nextreel", CHART, "-f", "-", *options, given=json.dumps(values or {}))
    return {(found["kind"], found["metadata"]["name"]): found for found in yaml.safe_load_all(text) if found}


class Program(Process):
    def __init__(self, name, arguments, folder, answers):
        self.name, self.arguments, self.log, self._answers = name, arguments, folder / f"{name}.log", answers

    def spawn(self):
        return Child([tool(self.name), *self.arguments], log=self.log, cwd=self.log.parent)

    def answers(self):
        return self._answers()

    def stop(self):
        self.kill()


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"KUBECONFIG": str(folder / "kubeconfig"), "KUBECACHEDIR": str(folder / "cache")}

    def kubectl(self, *arguments, given=None):
        return run("kubectl", *arguments, given=given and json.dumps(given), env=self.env)

    def get(self, namespace, kinds):
        return json.loads(self.kubectl("get", kinds, "-n", namespace, "-o", "json"))["items"]

    def install(self, namespace, values):
        upgrade = ["upgrade", "--install", "nextreel", CHART, "-n", namespace, "-f", "-"]
        return run("helm", *upgrade, given=json.dumps(values), env=self.env)

    def add_restricted_namespace(self, name):
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
        self.kubectl("create", "-f", "-", given=namespace)
        self.kubectl("create", "serviceaccount", "default", "-n", name)

    def admit_pod(self, namespace, workload):
        """Makes the pod that the workload's controller would, and returns it as the server has stored it."""
        template = workload["spec"]["template"]
        claims = [
            {
                "name": claim["metadata"]["name"],
                "persistentVolumeClaim": {"claimName": workload["metadata"]["name"]},
            }
            for claim in workload["spec"].get("volumeClaimTemplates", [])
        ]
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": template["metadata"] | {"name": workload["metadata"]["name"]},
            "spec": template["spec"] | {"volumes": template["spec"].get("volumes", []) + claims},
        }
        return json.loads(self.kubectl("create", "-n", namespace, "-f", "-", "-o", "json", given=pod))

    def ready(self):
        with contextlib.suppress(Refused):
            return self.kubectl("get", "--raw", "/readyz") == "ok"
        return False


@contextlib.contextmanager
def running_cluster(folder):
    cluster = Cluster(folder)
    store_port, port, token = free_port(), free_port(), secrets.token_hex()
    store, peer = f"http://127.0.0.1:{store_port}", f"http://127.0.0.1:{free_port()}"
    (folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "accounts.key")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "certificates/apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    etcd = [
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]
    api_server = [
        f"--etcd-servers={store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        "--cert-dir=certificates",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=test",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--service-cluster-ip-range=10.0.0.0/24",
    ]
    with (
        Program("etcd", etcd, folder, lambda: accepts_connections(store_port)),
        Program("kube-apiserver", api_server, folder, lambda: accepts_connections(port) and cluster.ready()),
    ):
        yield cluster
