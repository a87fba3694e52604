"""Behind a real nginx: the manual's recipe, and a bare `proxy_pass`."""

import re
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.support.server import Api, Server, eventually, ok, refused

RECIPE = Path(__file__).parents[2] / "deploy" / "nginx" / "evenhand.conf"


@contextmanager
def nginx(folder, site):
    """Yield the port that `site` listens on, in place of 443."""
    if not shutil.which("nginx"):
        pytest.skip("nginx is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    settings = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{settings} http {{ access_log off; {paths}\n{site} }}")
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            eventually(lambda: (folder / "pid").exists() or process.poll() is not None)
            assert process.poll() is None
            yield port
        finally:
            process.kill()


def test_a_bare_proxy_does_not_open_a_service_that_has_no_key(server, tmp_path):
    site = f"server {{ listen 443; location / {{ proxy_pass {server.url}; }} }}"
    with nginx(tmp_path, site) as port:
        proxied = Api(f"http://127.0.0.1:{port}")
        assert "proxy" in refused(proxied.get("/v1/models"), 403, "host_not_allowed")
        ok(proxied.get("/health/ready"))
    assert "No key is needed" in server.output


def test_the_recipe_serves_over_tls_and_shuts_out_a_service_with_no_key(server, provider, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names, "-keyout", key, "-out", certificate], check=True)
    site = RECIPE.read_text().replace("/etc/ssl/evenhand", str(tmp_path))
    trust = ssl.create_default_context(cafile=certificate)

    def through(port):
        return httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trust, trust_env=False)

    with nginx(tmp_path, site.replace("http://127.0.0.1:8000", server.url)) as port:
        refused(through(port).get("/v1/models"), 403, "host_not_allowed")
    (tmp_path / "pid").unlink()

    with (
        Server(tmp_path, "--no-worker", require_key=True, **provider.settings) as locked,
        nginx(tmp_path, site.replace("http://127.0.0.1:8000", locked.url)) as port,
    ):
        [secret], client = re.findall(r"eh_\S+", locked.output), through(port)
        refused(locked.api.get("/v1/models"), 401, "key_required")
        file, bearer = {"file": b"a,b\n" + b"1,2\n" * 2**19}, {"Authorization": f"Bearer {secret}"}
        assert ok(client.post("/v1/datasets", files=file, headers=bearer), 201)["rows"] == 2**19
        token = re.search(r'name="token" value="(\w+)"', client.get("/sign-in").text)[1]
        signed_in = client.post("/sign-in", data={"token": token, "key": secret})
        assert "Secure" in signed_in.headers["set-cookie"]
        assert client.get("/").status_code == 200

        provider.add("ada", "auditors")
        person = through(port)
        back = provider.authorize(person, "ada")
        assert back.startswith(f"https://127.0.0.1:{port}/sign-in/callback?")
        assert person.get(back).status_code == 303
        assert {cookie.secure for cookie in person.cookies.jar} == {True}
        assert "ada (person)" in person.get("/").text
