"""Runs pods without a container engine: each container's own command, environment and probes, as a process.

Only places change. A mount becomes a folder, a port a free one, a Service's name or a listener's address
loopback, and a program or jar of the image the one installed here.
"""

import base64
import os
import re
import subprocess

import httpx

from nextreel.services.local.child import Child
from nextreel.services.local.ports import accepts_connections, free_port
from nextreel.services.local.process import Process
from nextreel.services.local.programs import java_program, kafka_class_path, redis_program
from nextreel.services.local.roles import nextreel_command


class Node:
    def __init__(self, folder, objects):
        self.folder = folder
        self.objects = {(found["kind"], found["metadata"]["name"]): found for found in objects}
        self.places = {"/opt/kafka/libs/*": kafka_class_path(), "0.0.0.0": "127.0.0.1"}
        self.places |= {str(port): str(free_port()) for port in (6379, 9092, 9093)}
        for service in (found["metadata"] for found in objects if found["kind"] == "Service"):
            self.places[f"{service['name']}.{service['namespace']}.svc"] = "127.0.0.1"

    def secret(self, name, key):
        return base64.b64decode(self.objects["Secret", name]["data"][key]).decode()


class Pod(Process):
    def __init__(self, node, pod):
        self.node, self.spec, self.name = node, pod["spec"], pod["metadata"]["name"]
        (self.container,) = self.spec["containers"]
        self.folder = node.folder / self.name
        self.folder.mkdir()
        self.log = self.folder / "log"
        self.places = node.places | {"8000": str(free_port())}
        if self.container["command"][0] == "nextreel":
            del self.places["0.0.0.0"]  # Whether a role agrees to listen there is part of the test.
        self._mount_volumes()

    def _mount_volumes(self):
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        files = {}
        for mount in self.container["volumeMounts"]:
            volume = volumes[mount["name"]]
            claim = volume.get("persistentVolumeClaim")
            folder = (
                self.node.folder / "claims" / claim["claimName"] if claim else self.folder / mount["name"]
            )
            folder.mkdir(parents=True, exist_ok=True)
            self.places[mount["mountPath"]] = str(folder)
            if "configMap" in volume:
                data = self.node.objects["ConfigMap", volume["configMap"]["name"]]["data"]
                files |= {folder / name: text for name, text in data.items()}
        for file, text in files.items():
            file.write_text(self.here(text))

    def here(self, text):
        pattern = "|".join(map(re.escape, sorted(self.places, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", lambda found: self.places[found[0]], text)

    def command(self, words):
        programs = {
            "nextreel": nextreel_command(),
            "java": [java_program()],
            "redis-server": [redis_program()],
            "redis-cli": [redis_program().with_name("redis-cli")],
        }
        return [*programs[words[0]], *map(self.here, words[1:])]

    def environment(self):
        return os.environ | {
            variable["name"]: self.here(variable["value"])
            if "value" in variable
            else self.node.secret(**variable["valueFrom"]["secretKeyRef"])
            for variable in self.container.get("env", [])
        }

    def spawn(self):
        for container in self.spec.get("initContainers", []):
            subprocess.run(self.command(container["command"]), cwd=self.folder, check=True)
        words = self.container["command"] + self.container.get("args", [])
        return Child(self.command(words), env=self.environment(), log=self.log, cwd=self.folder)

    def port(self, name):
        (number,) = (port["containerPort"] for port in self.container["ports"] if port["name"] == name)
        return int(self.here(str(number)))

    def passes(self, probe_name):
        match self.container[probe_name]:
            case {"tcpSocket": {"port": port}}:
                return accepts_connections(self.port(port))
            case {"exec": {"command": words}}:
                return subprocess.run(self.command(words), capture_output=True).returncode == 0
            case {"httpGet": {"port": port, "path": path}}:
                return accepts_connections(self.port(port)) and self.get(path).is_success

    def get(self, path):
        """As a kubelet or Prometheus asks: by the pod's address, with no key."""
        url = f"http://127.0.0.1:{self.port('http')}{path}"
        # Unverified because it is plain HTTP: loading certificates at each poll would slow the pods' start.
        return httpx.get(url, headers={"Host": "10.1.2.3:8000"}, timeout=60, trust_env=False, verify=False)

    def answers(self):
        return all(self.passes(name) for name in self.container if name.endswith("Probe"))
