"""`lapbench review` as a person uses it."""

import json
import subprocess
import sys
import zipfile
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import lapbench
from tests.builders import read_clock, write_video
from tests.report.cases import T, analysed, faulty_tracks, film

expect.set_options(timeout=60_000)


@contextmanager
def reviewing(folder, *options):
    """Yields the address. On leaving, the command is ended as `kill` would end it."""
    command = [sys.executable, "-m", "lapbench", "review", folder, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert process.returncode == 0


def wait_for(page, selector, condition):
    for _ in range(600):
        if page.locator(selector).evaluate(condition):
            return
        page.wait_for_timeout(100)
    pytest.fail(f"never true: {condition}")


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    wait_for(page, "video", "video => video.readyState > 1 && !video.seeking")


def click_at(page, locator, across, down=0.5):
    box = locator.bounding_box()
    page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])


def test_a_case_is_corrected_by_keyboard_and_by_mouse(page, tmp_path):
    out = analysed(tmp_path, faulty_tracks())
    with reviewing(out, "--video", film(tmp_path / "a.mp4", T)) as address:
        assert address.startswith("http://127.0.0.1:")
        page.goto(address)
        settle(page)
        lanes = page.locator("[data-track] button")
        expect(page.locator("#status")).to_contain_text("grasper leaps")
        expect(page.locator("#time")).to_have_text("0:08.0 of 0:20")
        wait_for(page, "canvas", "c => c.getContext('2d').getImageData(c.width / 1.22, c.height / 1.2, 1, 1).data[3]")

        for key in "snd":  # Split at the leap; go to the next doubt; delete it.
            page.keyboard.press(key)
        expect(lanes).to_have_text(["hook", "scissors", "grasper 1", "grasper 2"])
        page.keyboard.press("u")
        expect(lanes).to_have_count(5)
        page.get_by_role("button", name="clipper", exact=True).click()
        page.get_by_role("button", name="Delete").first.click()
        expect(lanes).to_have_count(4)

        click_at(page, page.locator(".axis .bar"), 0.75)
        settle(page)
        click_at(page, page.locator("canvas"), 250 / 854, 100 / 480)
        expect(page.locator("#selected")).to_have_text("scissors")
        page.keyboard.press("m")
        page.locator("#merge select").select_option(label="hook")
        page.locator("#merge").get_by_role("button", name="Merge").click()
        expect(page.locator("#figures")).to_contain_text("199 px")
        page.keyboard.press("r")
        page.locator("#rename input").fill("<i>Needle Driver</i>")
        page.keyboard.press("Enter")
        expect(lanes.first).to_have_text("<i>needle driver</i>")
        page.keyboard.press("x")
        page.keyboard.press("Shift+ArrowLeft")
        page.keyboard.press("x")
        expect(page.locator("#figures")).to_contain_text("0:15")

        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.goto("about:blank")
    assert pd.read_csv(out / "corrections.csv")["action"].tolist() == ["split", "delete", "merge", "rename", "exclude"]
    assert "include 5 corrections" in (out / "a/index.html").read_text()


def test_marks_land_on_the_frame_that_shows_even_in_a_video_that_browsers_cannot_play(page, tmp_path):
    video = write_video(tmp_path / "lab.avi", T[:40], codec="mpeg4", rate=10)
    with zipfile.ZipFile(lapbench.export(video, tmp_path / "out", frames=2)) as archive:
        coco = json.loads(archive.read("annotations/instances_default.json"))
    assert len(coco["images"]) == 2 and coco["annotations"] == [] and coco["categories"][0]["name"] == "grasper"
    with reviewing(tmp_path / "out") as address:
        page.goto(address)
        settle(page)
        page.get_by_role("combobox", name="Name").fill("Peg Grasper")
        box = page.locator("canvas").bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] * 0.9)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] * 0.6)
        page.mouse.up()
        expect(page.locator("#marks li")).to_have_count(1)
        page.keyboard.press("n")
        settle(page)
        page.locator("video").screenshot(path=tmp_path / "shown.png")
        page.keyboard.press("e")
        expect(page.locator("#marks li")).to_have_count(2)
        page.goto("about:blank")
    marks = pd.read_csv(tmp_path / "out/marks.csv")
    assert marks["frame"].tolist() == [10, 30] and marks["tool"].fillna("").tolist() == ["peg_grasper", ""]
    assert marks.loc[0, ["x1", "y1", "x2", "y2"]].tolist() == pytest.approx([80, 144, 160, 216], abs=1)
    assert read_clock(np.array(Image.open(tmp_path / "shown.png").convert("RGB").resize((320, 240)))) == 3.0


def test_instruments_are_marked_in_two_videos_by_keyboard_alone(page, tmp_path):
    (tmp_path / "lab").mkdir()
    for case in "ab":
        write_video(tmp_path / f"lab/{case}.mp4", T[:40], rate=10)
    lapbench.export(tmp_path / "lab", tmp_path / "out", frames=2)

    def press(keys):
        for key in keys.split():
            page.keyboard.press(key)
            settle(page)

    with reviewing(tmp_path / "out") as address:
        page.goto(address)
        settle(page)
        press("b")
        expect(page.locator("#status")).to_contain_text("name first")
        press("p e g Enter b ArrowLeft ArrowUp Shift+ArrowUp")
        expect(page.locator("#status")).to_contain_text("First corner: 36% across")
        press("Enter ArrowRight ArrowRight Enter")
        press("n b ArrowRight Escape")  # This one is given up.
        press("t h o o k Enter b ArrowDown Enter Enter")
        press(". b Enter" + " ArrowLeft" * 5 + " Enter")
        expect(page.locator("#status")).to_contain_text("too small")
        press("ArrowRight " * 20 + "Enter")
        expect(page.locator("#marks li")).to_have_count(1)
        page.goto("about:blank")
    marks = pd.read_csv(tmp_path / "out/marks.csv")
    assert marks[["case", "frame", "tool"]].to_numpy().tolist() == [
        ["a", 10, "peg"],
        ["a", 30, "hook"],
        ["b", 10, "hook"],
    ]
    shares = [[0.36, 0.355, 0.64, 0.555], [0.36, 0.395, 0.64, 0.595], [0.4, 0.4, 1, 0.6]]
    np.testing.assert_allclose(marks[["x1", "y1", "x2", "y2"]] / [320, 240, 320, 240], shares, atol=0.001)
