"""The hub's pages in real Chromium. A test fails on a console error, or a request to another origin."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from edgeloc_train.simulation.plan import draw_plan, plan_transform

PATIENCE_MS = 60_000
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"},
    "phone": {
        "viewport": {"width": 390, "height": 780},
        "color_scheme": "dark",
        "has_touch": True,
        "is_mobile": True,
    },
}


class Tab:
    """A page, used by the names that a screen reader would read out."""

    def __init__(self, page, url):
        self.page, self.complaints, self._expected = page, [], []
        page.on("console", lambda line: line.type == "error" and self.complaints.append(line.text))
        page.on("pageerror", lambda error: self.complaints.append(error.stack))
        own = (f"{url}/", "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(own) or self.complaints.append(sent.url))

    def allow(self, pattern):
        """Chromium logs each request that is refused or lost, even one that the page deals with."""
        self._expected.append(f"Failed to load resource: .*({pattern})")

    def unexpected(self):
        return [text for text in self.complaints if not any(re.match(one, text) for one in self._expected)]

    def go(self, route):
        self.page.evaluate("route => location.hash = `#/${route}`", route)

    def press(self, name, within=None):
        button, link = (
            (within or self.page).get_by_role(role, name=name, exact=True) for role in ("button", "link")
        )
        button.or_(link).click()

    def confirm(self, name):
        self.press(name, self.page.get_by_role("dialog"))

    def fill(self, label, text):
        self.page.get_by_label(label, exact=True).fill(str(text))

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def upload(self, button, content):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files({"name": "file", "mimeType": "application/octet-stream", "buffer": content})

    def plan_box(self):
        """Where the plan's picture is on the screen, once it has been laid out."""
        image = self.page.locator(".stage img[style*=transform]")
        expect(image).not_to_have_js_property("naturalWidth", 0)
        self.page.evaluate(
            "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"
        )
        return image.bounding_box() | {"pixels": image.evaluate("image => image.naturalWidth")}

    def tap_plan(self, column, row):
        box = self.plan_box()
        scale = box["width"] / box["pixels"]
        self.page.mouse.click(box["x"] + column * scale, box["y"] + row * scale)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, which other modules' tests must not meet."""
    if (program := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--disable-gpu",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=quiet)
        yield browser
        browser.close()


@pytest.fixture
def open_tab(browser, start_hub):
    """Opens a hub's login link in a new browser. It needs ``start_hub`` so as to close before the hubs do."""
    tabs = []

    def open_tab(hub, route=None, screen="desktop", link=None):
        context = browser.new_context(**SCREENS[screen], reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        tabs.append(tab := Tab(context.new_page(), hub.url))
        tab.page.goto(link or f"{hub.url}/#login={hub.token}")
        if route:
            expect(tab.page.get_by_role("heading", level=1)).to_be_visible()
            tab.go(route)
        return tab

    yield open_tab
    complaints = [text for tab in tabs for text in tab.unexpected()]
    for tab in tabs:
        tab.page.context.close()
    assert not complaints


@pytest.fixture
def pixel_of(site):
    a, _, c, _, e, f = plan_transform(site)
    return lambda x, y: ((x - c) / a, (y - f) / e)


@pytest.fixture
def add_plan(site):
    def add_plan(hub, placed=True):
        plan = hub.call("POST", "plans?floor=0", draw_plan(site, 0))
        if placed:
            hub.call(
                "PUT", f"plans/{plan['id']}/placement", {"by": "transform", "transform": plan_transform(site)}
            )
        return plan

    return add_plan


@pytest.fixture
def carry(scan_at):
    """Sends a device's scans from a spot until its latest visit has ended, or has that many."""

    def carry(hub, device, x, y, scans=None):
        def is_enough():
            hub.send(device, scan_at(x, y))
            visit = next(visit for visit in hub.get("survey/visits") if visit["device"] == device)
            return visit["ended"] or visit["stored"] == scans

        hub.until(is_enough)

    return carry
