"""JupyterLab in headless Chromium, as a reader meets it."""

import os
import re
import shutil
import subprocess
import sys
import time

import pytest

from hubknn import shipped
from hubknn.runner.catalogue import all_notebooks, find_notebook
from hubknn.study.output import DEFAULT_FOLDER
from tests.chromium import SCREENSHOTS, open_page

pytestmark = pytest.mark.browser


@pytest.fixture
def printed_url(tmp_path):
    """Do as `make lab` in a copy of the pages, with none of the user's Jupyter settings."""
    for folder in ("notebooks", "docs"):
        shutil.copytree(shipped.ROOT / folder, tmp_path / folder)
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "HOME")
    environment = os.environ | dict.fromkeys(folders, str(tmp_path / "jupyter"))
    environment |= {"PATH": os.defpath, "SHELL": "/bin/bash"}
    options = ["--no-browser", "--ip=127.0.0.1", "--LabApp.news_url=None"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options += ["--LabApp.extension_manager=readonly"]
    command = [sys.executable, "-m", "hubknn.runner.lab", *options]
    log = tmp_path / "log"
    with (
        log.open("w") as stream,
        subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=stream) as server,
    ):
        try:
            while not (url := re.search(r"(http://127.0.0.1\S+token=\w+)\n", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield url[1]
        finally:
            server.terminate()


@pytest.fixture
def page(printed_url):
    with open_page(1300, 1100) as page:
        page.goto(printed_url)
        yield page


def open_from_the_index(page, notebook):
    from playwright.sync_api import expect

    page.get_by_role("link", name=notebook, exact=True).first.click()
    # Cells that are run before this notebook's own kernel has connected are silently dropped.
    panel = page.locator(
        ".jp-NotebookPanel", has=page.get_by_role("link", name="Index", exact=True)
    )
    expect(panel.locator(".jp-Toolbar-kernelName")).to_contain_text("Python 3")
    status = page.locator("#jp-main-statusbar")
    expect(status).to_contain_text(re.compile(rf"Python 3.*Idle.*{notebook}"))


def choose(page, *menu):
    for item in menu:
        page.locator(".lm-MenuBar, .lm-Menu").get_by_text(item, exact=True).last.click()


def test_saving_an_opened_notebook_changes_nothing_and_a_terminal_has_the_command(page, tmp_path):
    notebook = find_notebook("03")
    open_from_the_index(page, notebook.stem)
    with page.expect_response(lambda r: r.request.method == "PUT" and notebook.name in r.url):
        choose(page, "File", "Save Notebook")
    assert (tmp_path / "notebooks" / notebook.name).read_bytes() == notebook.read_bytes()

    with page.expect_websocket(lambda socket: "terminals" in socket.url) as opening:
        choose(page, "File", "New", "Terminal")
    opening.value.wait_for_event("framereceived", lambda frame: "stdout" in frame)
    page.locator(".jp-Terminal").click()
    page.keyboard.type(f"hubknn list 03 >{tmp_path}/listed 2>&1; touch {tmp_path}/done\n")
    for _ in range(300):
        if not (tmp_path / "done").exists():
            page.wait_for_timeout(200)
    assert "n_train = 100" in (tmp_path / "listed").read_text()


def test_a_link_to_a_section_of_the_manual_reaches_it(page):
    from playwright.sync_api import expect

    page.get_by_role("link", name="sweeps", exact=True).click()
    expect(page.get_by_role("heading", name="Sweeps")).to_be_in_viewport()


@pytest.mark.parametrize(
    "notebook", [path.stem for path in all_notebooks() if "Explorer(" in path.read_text("utf-8")]
)
def test_follow_a_link_run_all_and_move_a_slider(page, tmp_path, notebook):
    from playwright.sync_api import expect

    open_from_the_index(page, notebook)
    choose(page, "Run", "Run All Cells")

    control = page.locator(".widget-slider").first
    slider, picture = control.get_by_role("slider"), page.locator("img.widget-image").first
    errors = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
    expect(slider.or_(errors).first).to_be_attached()
    assert errors.all_inner_texts() == []
    picture.scroll_into_view_if_needed()
    before, source = picture.screenshot(), picture.get_attribute("src")
    page.screenshot(path=SCREENSHOTS / f"{notebook}-before.png")
    at_start = slider.get_attribute("aria-valuenow") == slider.get_attribute("aria-valuemin")
    slider.drag_to(control.locator(".widget-readout" if at_start else ".widget-label"))
    expect(picture).not_to_have_attribute("src", source)
    assert picture.screenshot() != before
    page.screenshot(path=SCREENSHOTS / f"{notebook}-after.png")

    assert any((tmp_path / "notebooks" / DEFAULT_FOLDER).glob("*.png"))


def test_the_play_button_runs_the_search_to_its_last_picture(page):
    from playwright.sync_api import expect

    open_from_the_index(page, "10_evolution_by_hand")
    choose(page, "Run", "Run All Cells")
    picture = page.locator("img.widget-image")
    expect(picture).to_be_attached()
    source = picture.get_attribute("src")
    page.locator(".widget-play button").first.click()
    slider = page.locator(".widget-slider").get_by_role("slider")
    expect(slider).to_have_attribute("aria-valuenow", slider.get_attribute("aria-valuemax"))
    expect(picture).not_to_have_attribute("src", source)
