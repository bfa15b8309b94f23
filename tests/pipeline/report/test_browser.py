"""Reports in Chromium, driven through a pipe with its DevTools protocol."""

import base64
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from pipeline import load_results
from pipeline.report.build import files_in, write_report
from pipeline.report.eeg import comparisons, quality

CHANNELS = [
    "</script><script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "<!--",
    "{{ 7*7 }}",
]
TITLE = "<b>Tom & Jerry</b>"
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--remote-debugging-pipe"),
    "--disable-features=BackForwardCache",
]
HELPERS = """
var problems = [];
addEventListener("error", (event) => problems.push(event.message ?? "failed to load"), true);
addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
var all = (selector) => [...document.querySelectorAll(selector)];
var box = (selector, index = 0) => all(selector)[index].getBoundingClientRect().toJSON();
var frame = () => new Promise((done) => requestAnimationFrame(done));
var settle = async () => { for (let n = 0; n < 4; n++) await frame(); };
var view = () => ({
  now: all("#now")[0].textContent,
  controls: ["#layer", "#channel", "#time"].map((id) => all(id)[0].value),
  title: all("#course .title")[0].textContent,
  legend: all("#legend span").map((entry) => entry.textContent),
  full: all(".cell").filter((cell) => cell.getAttribute("fill-opacity") === "1")
    .map((cell) => [cell.textContent, cell.getAttribute("fill")]),
});
var set = (id, value) => {
  all(id)[0].value = value;
  all(id)[0].dispatchEvent(new Event("input"));
  return view();
};
"""


class Tab:
    def __init__(self, process):
        self.process, self.session, self.n_sent, self.events, self.buffer = process, {}, 0, [], b""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Page.addScriptToEvaluateOnNewDocument", source=HELPERS)

    def _receive(self):
        while b"\0" not in self.buffer:
            chunk = self.process.stdout.read1()
            assert chunk, "Chromium has stopped"
            self.buffer += chunk
        text, self.buffer = self.buffer.split(b"\0", 1)
        self.events.append((message := json.loads(text)).get("method"))
        return message

    def call(self, method, **params):
        self.n_sent += 1
        message = {"id": self.n_sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self._receive()).get("id") != self.n_sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def __call__(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def leave(self, action):
        self.events.clear()
        action()
        while "Page.loadEventFired" not in self.events:
            self._receive()
        self("settle()")

    def open(self, path, width=1280, height=900, *, unfolded=False):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        for url in ("about:blank", path.as_uri()):
            self.leave(lambda url=url: self.call("Page.navigate", url=url))
        if unfolded:
            self('all("details").forEach((fold) => (fold.open = true)); settle()')

    def back(self):
        """Not by a script, whose reply is lost if the page goes first."""
        history = self.call("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] - 1]
        self.leave(lambda: self.call("Page.navigateToHistoryEntry", entryId=entry["id"]))

    def click(self, selector, index=0):
        self(f'all({selector!r})[{index}].scrollIntoView({{block: "center"}}); settle()')
        at = self(f"box({selector!r}, {index})")
        place = {"x": at["x"] + at["width"] / 2, "y": at["y"] + at["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None or os.name != "posix":
        pytest.skip("Chromium is not on PATH")
    options = [*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    options += ["--no-sandbox"] * (os.geteuid() == 0)
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", browser, *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


def write(results, parts, folder):
    """The report with only some sections, and the explorer."""
    document = results.document._replace(sections=[part.section(results) for part in parts])
    return write_report(document, files_in(folder), results.settings.report)


@pytest.fixture(scope="module")
def sparse(simulated, tmp_path_factory):
    """Four channels with awkward names, and an excluded subject."""
    planted = [("DC-TP1-CS", [0, 1], (0.1, 0.1)), ("DC-TP1-PS DC-TP1-BS", [2], (0.15, 0.15))]
    planted.append(("DC-SP-BS", [3], (0.22, 0.22)))
    results = simulated(planted, channels=CHANNELS, report={"title": TITLE, "dpi": 72})
    return write(results, [comparisons, quality], tmp_path_factory.mktemp("sparse"))


@pytest.fixture(scope="module")
def with_cards(learning, tmp_path_factory):
    return learning.write_report(tmp_path_factory.mktemp("cards"))


def test_the_slider_moves_the_map_and_a_click_shows_a_channel(tab, sparse):
    tab.open(sparse)
    opening, slid = tab("view()"), tab('set("#time", 27)')
    assert opening["now"] in ("100 ms", "220 ms")
    assert opening["full"]
    assert (slid["now"], slid["full"]) == ("220 ms", [[CHANNELS[3], "#66c99b"]])
    tab.click(".cell", 3)
    assert tab("view()")["title"] == f"{CHANNELS[3]}: protected exceedance probability"
    assert tab("view()")["legend"][1].startswith("BS0.99")
    assert tab('all(".threshold-label")[0].textContent') == "threshold 0.95"
    assert len(tab('all("#layer option").map((option) => set("#layer", option.value).title)')) == 5


def test_arrow_keys_work_after_a_click_on_the_head(tab, sparse):
    tab.open(sparse)
    tab('set("#time", 10)')
    tab.click(".cell", 1)
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft", "ArrowDown"):
        tab.call("Input.dispatchKeyEvent", type="keyDown", key=key)
    assert tab("view()")["now"] == "60 ms"
    assert tab("view()")["title"].startswith(CHANNELS[2])


def test_back_restores_the_controls_the_map_and_what_was_unfolded(tab, sparse):
    tab.open(sparse, unfolded=True)
    chosen = tab('set("#channel", 2); set("#time", 20)')
    tab.leave(lambda: tab.click('a[href$=".svg"]'))
    assert tab("location.href").endswith(".svg")
    tab.back()
    assert tab("view()") == chosen
    assert tab('all("details").every((fold) => fold.open)')


def test_names_stay_text_and_warnings_come_first(tab, sparse):
    tab.open(sparse)
    assert tab("window.ran") is None
    assert tab('all("h1")[0].textContent') == TITLE
    assert tab('all("#channel option").map((option) => option.textContent)') == CHANNELS
    assert all(name in tab('all("#findings")[0].textContent') for name in CHANNELS)
    assert tab('all(".notice")[0].textContent') == "Subject 00 is excluded: too few trials."
    assert tab('box(".notice").bottom <= box("#findings").top')
    assert tab("problems") == []


def test_a_phone_can_read_everything(tab, with_cards):
    tab.open(with_cards, 390, 800, unfolded=True)
    assert tab("document.documentElement.scrollWidth <= innerWidth")
    per_inch = tab('all("img").map((image) => image.width / image.style.getPropertyValue("--inches"))')
    assert min(per_inch) * 7 / 72 >= 8.5  # pixels of a figure's 7-point text
    cues = tab("""all(".scroll").filter((each) => each.scrollWidth > each.clientWidth + 1)
        .map((each) => getComputedStyle(each, "::before").content)""")
    assert cues
    assert all("Scroll" in cue for cue in cues)
    assert min(tab('all(".files a, .to-top").map((link) => link.offsetHeight)')) >= 40
    assert tab('box("#course .title").height') >= 12
    tab("scrollTo(0, 3000)")
    tab.click(".to-top")
    assert tab("settle().then(() => scrollY)") < 50


@pytest.mark.parametrize(("width", "height"), [(768, 600), (390, 800)])
def test_the_head_and_the_curve_share_a_screen(tab, sparse, width, height):
    tab.open(sparse, width, height)
    assert tab('box(".views").height') < height


def test_the_answer_is_on_the_first_screen_and_links_unfold_the_rest(tab, with_cards):
    tab.open(with_cards, 1280, 720)
    assert tab('box(".card").bottom') < 720
    assert not tab('all("details").some((fold) => fold.open)')
    tab.click('nav a[href="#methods"]')
    assert tab('all("#methods")[0].open')


def test_print_shows_every_subject_s_quality_and_splits_nothing(tab, tmp_path, monkeypatch):
    results = load_results(Path(__file__).parents[1] / "stored" / "format-1")
    read = results.find_subject_dataset
    bad = json.dumps([{"channel": "C3", "remark": "noisy: interpolated", "recordings": "all"}])
    monkeypatch.setattr(
        results,
        "find_subject_dataset",
        lambda subject, name: read(subject, name).assign_attrs({"channels": bad} if subject == "02" else {}),
    )
    tab.open(write(results, [quality], tmp_path), 680)
    cells = tab('all("table")[0].textContent')
    assert "C3" in cells
    assert "no bad channels" in cells
    pdf = base64.b64decode(tab.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"])
    assert len(re.findall(rb"/Subtype\s*/Image", pdf)) >= len(results.subjects)
    assert not tab('all("details details").some((fold) => fold.open)')
    tab.call("Emulation.setEmulatedMedia", media="print")
    tab('dispatchEvent(new Event("beforeprint")); settle()')
    whole = tab("""all(".explorer, figure, .block")
        .map((each) => [getComputedStyle(each).breakInside, each.offsetHeight])""")
    headings = tab('all("summary, h3").map((each) => getComputedStyle(each).breakAfter)')
    tab.call("Emulation.setEmulatedMedia", media="")
    assert {rule for rule, _ in whole} == set(headings) == {"avoid"}
    assert np.max([height for _, height in whole]) < 96 * (297 - 32) / 25.4


def test_the_demo_s_report_is_whole_and_needs_no_network(tab, demo):
    tab.open(demo.folder / "report.html", unfolded=True)
    assert tab("problems") == tab('performance.getEntriesByType("resource")') == []
    widths, ids = tab('all("img").map((image) => image.naturalWidth)'), tab('all("[id]").map((n) => n.id)')
    assert len(widths) == len(list((demo.folder / "figures").glob("*.png")))
    assert all(widths)
    assert len(set(ids)) == len(ids)
    for link in tab('all("a").map((link) => link.getAttribute("href"))'):
        assert link[1:] in ids if link.startswith("#") else (demo.folder / link).is_file()
    answers = " ".join(tab('all(".card, #findings").map((each) => each.textContent)'))
    assert "DC-TP1-CS" in answers
    assert "DC-TP1-BS" in answers
    assert tab("document.documentElement.scrollWidth <= innerWidth")
