"""The pages in headless Chromium."""

import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from playwright.sync_api import sync_playwright

import lapbench
from lapbench.core.opencv import cv2
from lapbench.data.boxes import write_boxes
from lapbench.report.figures import COLOURS
from tests.builders import box_table, write_video

CASES = ["<b>x</b>", "=1+1", "index.html"]
T = np.arange(40) / 10


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    table = box_table(T, ("<i>y</i>", 1, 200 + 60 * T, 200 + 0 * T))
    write_boxes(folder / "named.csv", pd.concat(table.assign(case=case) for case in CASES))
    lapbench.apm(folder / "named.csv", out=folder / "named")
    write_boxes(folder / "a.csv", table)
    texture = cv2.resize(np.random.default_rng(0).integers(60, 200, (60, 107, 1), "u1"), (854, 480))
    video = write_video(folder / "a.mp4", T, [np.dstack([texture, texture // 3, texture // 3])] * len(T), rate=10)
    lapbench.apm(folder / "a.csv", video=video, out=folder / "filmed", overlay=True)
    return folder


@pytest.fixture
def page(out):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda request: request.url.startswith((out.as_uri(), "data:")) or faults.append(request.url)
        )
        yield page
        assert faults == []


def test_names_stay_text_and_lead_to_their_own_pages(page, out):
    for case in CASES:
        page.goto((out / "named/index.html").as_uri())
        page.locator("nav").get_by_role("link", name=case).click()
        assert page.inner_text("h1") == case and "<i>y</i>" in page.inner_text(".timeline")
    assert "\n'=1+1," in (out / "named/tables/apm_cohort.csv").read_text()


def test_the_timeline_seeks_the_overlay(page, out):
    page.goto((out / "filmed/a/index.html").as_uri())
    lane = page.locator(".lane").first
    while page.locator("video").evaluate("video => video.error || video.readyState") == 0:
        page.wait_for_timeout(50)
    lane.click(position={"x": 0.75 * lane.bounding_box()["width"], "y": 5})
    assert page.locator("video").evaluate("video => [video.currentTime, video.duration]") == pytest.approx(
        [3, 4], abs=0.15
    )


@pytest.mark.parametrize("name", ["index.html", "a/index.html"])
def test_a_printed_page_fits_the_paper(page, out, name):
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    page.goto((out / "filmed" / name).as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
@pytest.mark.parametrize(
    "sight",
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ],
)
def test_colours_stay_apart_for_red_and_green_blind_readers(sight):
    seen = (np.array([to_rgb(colour) for colour in COLOURS]) ** 2.2 @ np.transpose(sight)).clip(0, 1)
    lab = cv2.cvtColor(seen[None].astype(np.float32), cv2.COLOR_LRGB2Lab)[0]
    assert min(np.linalg.norm(first - second) for first, second in combinations(lab, 2)) > 10
