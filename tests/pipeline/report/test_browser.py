import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pipeline.figures.maps import topic as maps
from pipeline.report import build, topics

CHANNELS = [
    "</script><script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "<!--",
    "{{ 7*7 }}",
]
TITLE = "<b>Tom & Jerry</b>"
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--window-size=1280,900"),
]
WATCH = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message ?? "failed to load"), true);
addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
</script>"""
USE = """<script>
addEventListener("load", async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const view = () => ({
    now: all("#now")[0].textContent,
    title: all("#course .title")[0].textContent,
    legend: all("#legend span").map((entry) => entry.textContent),
    full: all(".cell").filter((cell) => cell.getAttribute("fill-opacity") === "1")
      .map((cell) => [cell.textContent, cell.getAttribute("fill")]),
  });
  const set = (id, value) => {
    all(id)[0].value = value;
    all(id)[0].dispatchEvent(new Event("input"));
    return view();
  };
  const seen = { opening: view(), slid: set("#time", 27) };
  const cell = all(".cell")[3];
  cell.scrollIntoView({ block: "center" });
  const box = cell.getBoundingClientRect();
  const underPointer = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  underPointer.dispatchEvent(new MouseEvent("click"));
  seen.clicked = view();
  seen.layers = all("#layer option").map((option) => set("#layer", option.value).title);
  all("img").forEach((image) => (image.loading = "eager"));
  await Promise.all(all("img").map((img) => img.complete || new Promise((done) => (img.onload = done))));
  Object.assign(seen, {
    problems,
    ran: window.ran ?? null,
    requests: performance.getEntriesByType("resource").map((entry) => entry.name),
    images: all("img").map((image) => image.naturalWidth),
    links: all("a").map((link) => link.getAttribute("href")),
    ids: all("[id]").map((node) => node.id),
    heading: all("h1")[0].textContent,
    findings: all("#findings")[0].textContent,
    channels: all("#channel option").map((option) => option.textContent),
    overflows: document.documentElement.scrollWidth > innerWidth,
  });
  document.body.textContent = JSON.stringify(seen);
});
</script>"""


def browse(report, scratch):
    """What a reader sees who moves the slider, clicks the fourth channel, and tries every layer."""
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("Chromium is not on PATH")
    page = scratch / "used.html"
    content = report.read_text(encoding="utf-8")
    page.write_text(content.replace("<head>", f"<head>{WATCH}").replace("</body>", f"{USE}</body>"), "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = [f"--user-data-dir={scratch / 'profile'}", "--virtual-time-budget=5000", "--dump-dom"]
    dom = subprocess.run(
        [browser, *FLAGS, *as_root, *options, page.as_uri()], capture_output=True, check=True, timeout=120
    ).stdout.decode()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


@pytest.fixture(scope="module")
def seen(simulated, tmp_path_factory):
    planted = [("DC-TP1-CS", [0, 1], (0.1, 0.1)), ("DC-TP1-PS DC-TP1-BS", [2], (0.15, 0.15))]
    planted.append(("DC-SP-BS", [3], (0.22, 0.22)))
    results = simulated(planted, channels=CHANNELS, report={"title": TITLE, "dpi": 72})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(results.folder)
        for module in (build, topics):
            patch.setattr(module, "TOPICS", [maps])
        build.build_report(figures=Path("figures"), report=Path("report.html"))
    return browse(results.folder / "report.html", tmp_path_factory.mktemp("browser"))


def test_the_slider_moves_the_map(seen):
    assert seen["slid"]["now"] == "220 ms"
    assert seen["slid"]["full"] == [[CHANNELS[3], "#66c99b"]]
    assert seen["opening"]["now"] in ("100 ms", "220 ms")
    assert seen["opening"]["full"]


def test_a_click_shows_that_channel_s_time_course(seen):
    assert seen["clicked"]["title"] == f"{CHANNELS[3]}: protected exceedance probability"
    assert seen["clicked"]["legend"][1].startswith("BS0.99")
    assert len(seen["layers"]) == 5


def test_names_stay_text(seen):
    assert seen["ran"] is None
    assert seen["heading"] == TITLE
    assert seen["channels"] == CHANNELS
    assert all(name in seen["findings"] for name in CHANNELS)
    assert seen["problems"] == []


def test_the_demo_s_report_is_whole_and_needs_no_network(demo, tmp_path):
    seen = browse(demo.folder / "report.html", tmp_path)
    assert seen["problems"] == seen["requests"] == []
    assert len(seen["images"]) == len(list((demo.folder / "figures").glob("*.png")))
    assert all(seen["images"])
    assert len(set(seen["ids"])) == len(seen["ids"])
    for link in seen["links"]:
        assert link[1:] in seen["ids"] if link.startswith("#") else (demo.folder / link).is_file()
    assert "DC-TP1-CS" in seen["findings"]
    assert "DC-TP1-BS" in seen["findings"]
    assert not seen["overflows"]
