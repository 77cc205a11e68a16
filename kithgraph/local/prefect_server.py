"""Prefect's own server, on SQLite, behind a password."""

import os
import secrets
import sys

from kithgraph.local import processes
from kithgraph.local.processes import HOST
from kithgraph.local.server import Answer, Server, inherited_environment
from kithgraph_core.home import write_private
from kithgraph_core.progress import Progress


class PrefectServer(Server):
    """Its password is Prefect's whole auth string, `admin:…`, which is what the UI asks for."""

    name = "Prefect"
    port_names = ("http",)

    @property
    def url(self) -> str:
        """The UI."""
        return f"http://{HOST}:{self.ports()['http']}"

    def make_password(self) -> None:
        if not self.password():
            write_private(self.password_file, f"admin:{secrets.token_hex(16)}".encode())

    def client_settings(self) -> dict[str, str]:
        return {
            "PREFECT_HOME": str(self.folder),
            "PREFECT_API_URL": f"{self.url}/api",
            "PREFECT_API_AUTH_STRING": self.password(),
            "PREFECT_UI_URL": self.url,
            "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
            "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
        }

    @staticmethod
    def without_proxy() -> dict[str, str]:
        """Through a proxy, requests would fail, and the proxy would see the password."""
        direct = [host for host in (os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")).split(",") if host]
        return dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(direct if {HOST, "*"} & {*direct} else [*direct, HOST]))

    def client_environment(self) -> dict[str, str]:
        """What another process needs in order to use this server."""
        return self.client_settings() | self.without_proxy() | {"DO_NOT_TRACK": "1"}

    @property
    def _mark(self) -> str:
        return f"-Xkithgraph.server={self.folder}"

    def _launch(self, progress: Progress) -> None:
        self.make_password()
        environment = inherited_environment() | self.client_environment()
        environment |= {
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
            "PREFECT_SERVER_API_AUTH_STRING": self.password(),
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": self.url,
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            # By default the UI is copied into site-packages, where homes would overwrite each other's.
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self.folder / "ui"),
            # Leases in memory are lost at a restart, and their slots then stay taken for good.
            "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
        }
        address = ["--host", HOST, "--port", str(self.ports()["http"])]
        command = [sys.executable, self._mark, "-P", "-m", "prefect", "server", "start", *address]
        processes.spawn(command, environment, self.folder, self.log)

    def _ask(self) -> Answer:
        import httpx

        user, _, password = self.password().partition(":")
        try:
            # With plain HTTP there is nothing to verify, and loading the certificates is slow.
            reply = httpx.get(f"{self.url}/api/admin/version", auth=(user, password), trust_env=False, verify=False)
        except httpx.TransportError:
            return Answer.NOT_YET
        if reply.status_code == httpx.codes.UNAUTHORIZED:
            return Answer.WRONG_PASSWORD
        return Answer.READY if reply.is_success else Answer.NOT_YET
