"""Headless Chromium for the tests of JupyterLab and of the book."""

import os
import shutil
from contextlib import contextmanager

from hubknn import shipped
from hubknn.study.output import DEFAULT_FOLDER

SCREENSHOTS = shipped.ROOT / DEFAULT_FOLDER / "browser"


@contextmanager
def open_page(width, height, **options):
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert chromium, "Install Chromium, or set CHROMIUM to the command that starts it or Chrome."
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(90_000)
        yield page
        page.screenshot(path=SCREENSHOTS / "last.png")
        browser.close()
