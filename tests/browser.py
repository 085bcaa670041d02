"""Opens a page in headless Chromium, and says what happened there."""

import functools
import html
import http.server
import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

# The page may hold no script, so a frame around it does the looking.
_FRAME = """<!doctype html><link rel="icon" href="data:,">
<iframe src="page.html" style="width: %dpx; height: 800px; border: 0"></iframe><pre></pre>
<script>
onload = () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  const shows = (image) => image.naturalWidth > 0 && image.width > 0 && image.height > 0;
  document.querySelector("pre").textContent = JSON.stringify({
    pictures: all("img").length,
    broken: all("img").filter((image) => !shows(image)).length,
    scripts: all("script, [onerror], [onload]").length,
    resources: frames[0].performance.getEntriesByType("resource").map((entry) => entry.name),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    sections: Object.fromEntries(all("section").map((section) => [section.id, section.innerText])),
  });
};
</script>"""
_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


def visit(page: Path, folder: Path, width: int) -> dict:
    """What the frame saw, with the page's `requests` and the `errors` on its console."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    folder.mkdir(exist_ok=True)
    shutil.copy(page, folder / "page.html")
    (folder / "frame.html").write_text(_FRAME % width)
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/frame.html"
        command = [chromium, *_FLAGS, f"--user-data-dir={folder / 'profile'}", "--dump-dom", address]
        try:
            done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
        finally:
            server.shutdown()
    seen = json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", done.stdout, re.DOTALL)[1]))
    requests = {*asked, *seen.pop("resources")} - {"/frame.html", "/page.html"}
    errors = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
    return {**seen, "requests": sorted(requests), "errors": errors}
