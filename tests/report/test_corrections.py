"""Corrections, doubts and the review's server, without a browser."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import lapbench
from lapbench.analysis.corrections import Correction, apply_corrections, corrections_in
from lapbench.data.boxes import present, read_boxes, thin
from lapbench.reviewing.server import Review, create_app
from tests.builders import box_table
from tests.report.cases import T, analysed, between, faulty_tracks, film


class Reviewer:
    """Does what the page does, to the first case."""

    def __init__(self, out):
        self.review = Review(out, None)
        self.client = create_app(self.review, "secret").test_client()

    @property
    def shown(self):
        return self.client.get("/secret/cases/0/tracks").json

    @property
    def lanes(self):
        return {lane["name"]: lane["seen"] for lane in self.shown["lanes"]}

    @property
    def figures(self):
        return dict(self.shown["figures"])

    def post(self, path, status=200, **body):
        response = self.client.post(f"/secret/cases/0/{path}", json={"revision": self.shown["revision"]} | body)
        assert response.status_code == status, response.json
        return response.json

    def mend(self):
        self.post("edit", action="merge", track=2, into=1)
        self.post("edit", action="split", track=3, start_s=8.002)
        self.post("edit", action="delete", track=4)


@pytest.fixture
def out(tmp_path):
    return analysed(tmp_path, faulty_tracks())


@pytest.fixture
def reviewer(out):
    reviewer = Reviewer(out)
    yield reviewer
    reviewer.review.close()


MENDED = {"hook": [[0, 20]], "grasper 1": [[0, 8]], "grasper 2": [[8, 20]]}


def test_the_worst_doubt_comes_first_and_can_be_confirmed(reviewer):
    moments = reviewer.shown["moments"]
    assert [(each["track"], each["at_s"]) for each in moments] == [(3, 8), (4, 5)]
    assert "leaps" in moments[0]["text"] and "briefly" in moments[1]["text"]
    shown = reviewer.post("edit", action="confirm", track=3, start_s=moments[0]["start_s"], end_s=moments[0]["end_s"])
    assert [each["track"] for each in shown["moments"]] == [4]


def test_corrections_give_the_true_figures_and_leave_the_results_untouched(reviewer, out):
    before = (out / "a/apm.json").read_bytes()
    reviewer.mend()
    assert reviewer.lanes == MENDED and reviewer.shown["moments"] == []
    assert reviewer.figures["Path of all instruments"] == "199 px"  # 10 px/s for 19.9 s, and graspers at rest.
    reviewer.post("edit", action="exclude", start_s=15, end_s=20)
    assert reviewer.figures["Path of all instruments"] == "149 px" and reviewer.figures["Duration"] == "0:15 min:s"
    reviewer.review.close()
    assert (out / "a/apm.json").read_bytes() == before
    assert json.loads((out / "a/apm-reviewed.json").read_text())["a"]["pixel"]["total_path"] == pytest.approx(149)
    assert set(present(read_boxes(out / "a/tracks-reviewed.csv"))["tool"]) == {"hook", "grasper"}
    assert "include 4 corrections" in (out / "a/index.html").read_text()
    assert "Corrected in a review: a." in (out / "index.html").read_text()


def test_undoing_all_restores_the_case_and_its_page(reviewer, out):
    lanes, page = reviewer.lanes, (out / "a/index.html").read_text()
    reviewer.mend()
    assert b"was corrected" in reviewer.client.get("/secret/pages/a/index.html").data
    for _ in range(3):
        reviewer.post("undo")
    assert reviewer.lanes == lanes and "no correction" in reviewer.post("undo", 400)["error"]
    assert reviewer.client.get("/secret/pages/a/index.html").text == page
    assert not (out / "a/apm-reviewed.json").exists()


def test_corrections_survive_a_kill_and_an_analysis_with_other_numbers_rate_and_boxes(reviewer, out, tmp_path):
    reviewer.mend()
    assert Reviewer(out).lanes == MENDED
    again = thin(faulty_tracks(), 5)
    again[["x1", "x2"]] += 7
    analysed(tmp_path, again.assign(track=10 - again["track"]))
    assert "include 3 corrections" in (out / "a/index.html").read_text()
    assert reviewer.lanes == MENDED


def test_a_correction_whose_track_is_gone_harms_no_other(reviewer, out, tmp_path):
    reviewer.post("edit", action="delete", track=4)
    analysed(tmp_path, box_table(T, ("hook", 4, 600 + 0 * T, 100 + 0 * T)))
    assert reviewer.lanes == {"hook": [[0, 20]]} and "not applied" in reviewer.shown["corrections"][0]
    assert "1 correction could not be applied" in (out / "a/index.html").read_text()


def test_renaming_a_part_makes_a_track_of_it_and_names_stay_text(reviewer, out):
    reviewer.post("edit", action="rename", track=3, start_s=8, new_tool="=Needle Driver")
    assert reviewer.lanes["=needle driver"] == [[8, 20]] and reviewer.lanes["grasper"] == [[0, 8]]
    assert ",'=needle_driver," in (out / "corrections.csv").read_text()


def test_merging_two_readings_of_one_instrument_keeps_one_box_a_frame(tmp_path):
    tracks = box_table(T, ("hook", 1, between(0, 12, 100), 100 + 0 * T), ("hook", 2, between(8, 20, 104), 100 + 0 * T))
    reviewer = Reviewer(analysed(tmp_path, tracks))
    assert [(each["track"], each["at_s"], "lies on" in each["text"]) for each in reviewer.shown["moments"]] == [
        (2, 8, True)
    ]
    reviewer.post("edit", action="merge", track=2, into=1)
    reviewer.review.close()
    assert read_boxes(tmp_path / "out/a/tracks-reviewed.csv")["x1"].tolist() == [70] * 120 + [74] * 80


def test_a_frame_that_loses_its_last_box_still_counts(tmp_path):
    tracks = box_table(T, ("hook", 1, 100 + T, 100 + 0 * T)).assign(tip_x=1.0, detected=True)
    deletion = Correction(case="a", action="delete", start_s=0, end_s=20, tool="hook", time_s=0, x=100, y=100)
    left = apply_corrections(tracks, [deletion]).tracks
    assert left["frame"].tolist() == list(range(200)) and left[["x1", "tool", "tip_x"]].isna().all(axis=None)
    reviewer = Reviewer(analysed(tmp_path, tracks.drop(columns=["tip_x", "detected"])))
    shown = reviewer.post("edit", action="delete", track=1)
    assert shown["figures"] == [] and "No instrument" in shown["distrust"]
    assert "is 0:00" in reviewer.post("edit", action="exclude", start_s=0, end_s=21)["coverage"]
    reviewer.review.close()
    assert "nothing to measure" in (tmp_path / "out/a/index.html").read_text()


@pytest.mark.parametrize(
    ("edit", "status", "words"),
    [
        ({"action": "delete", "track": 4, "revision": "older"}, 409, "have changed"),
        ({"action": "delete", "track": 9}, 400, "no box"),
        ({"action": "delete"}, 400, "no box"),
        ({"action": "split", "track": 1, "start_s": 0}, 400, "playhead"),
        ({"action": "merge", "track": 1, "into": 1}, 400, "another track"),
        ({"action": "rename", "track": 1, "new_tool": " "}, 400, "needs new_tool"),
        ({"action": "exclude", "start_s": 5, "end_s": 5}, 400, "does not end after"),
        ({"action": "polish"}, 400, "action"),
    ],
)
def test_a_bad_edit_is_refused_in_words_and_saves_nothing(reviewer, out, edit, status, words):
    assert words in reviewer.post("edit", status, **edit)["error"]
    assert not (out / "corrections.csv").exists()


def test_a_table_from_a_spreadsheet_is_read_and_its_remarks_are_kept(reviewer, out):
    (out / "corrections.csv").write_text("\ufeffCase;Action;Start s;End s;Remark\r\na;exclude;0:02;4,5;smoke\r\n")
    assert reviewer.shown["left_out"] == {"excluded or someone else's": [[2, 4.5]]}
    reviewer.post("edit", action="delete", track=4)
    assert pd.read_csv(out / "corrections.csv")["remark"].fillna("").tolist() == ["smoke", ""]
    (out / "corrections.csv").write_text("case,action,start_s,end_s\na,delete,1,2\n")
    with pytest.raises(lapbench.UserError, match="line 2: delete needs tool"):
        corrections_in(out).read()


def test_nothing_is_served_without_the_token_or_to_another_host_name(reviewer, out):
    paths = ["", "cases", "cases/0/tracks", "cases/0/video", "pages/index.html", "static/review.js"]
    for token in ("wrong", "secre", "sécret"):
        assert {reviewer.client.get(f"/{token}/{path}").status_code for path in paths} == {403}
    assert reviewer.client.get("/").status_code == 404
    assert reviewer.client.post("/wrong/cases/0/edit", json={}).status_code == 403
    assert reviewer.client.get("/secret/cases", headers={"Host": "other.test"}).status_code == 400
    assert reviewer.client.get("/secret/pages/../tracks.csv").status_code == 404
    assert reviewer.client.post("/secret/cases/0/edit", data='{"action": "delete"}').status_code == 415
    assert reviewer.client.get("/secret/cases").headers["Cache-Control"] == "no-store"


def test_a_folder_with_no_results_is_refused(cli, tmp_path):
    status, _, error = cli("review", tmp_path)
    assert status == 2 and "nothing to review" in error


def test_a_case_of_weak_tracks_is_not_trusted_until_they_are_confirmed(tmp_path):
    tracks = box_table(T, ("hook", 1, 100 + np.sin(T), 100 + 0 * T)).assign(score=0.15)
    reviewer = Reviewer(analysed(tmp_path, tracks))
    assert "This case cannot be trusted" in (tmp_path / "out/a/index.html").read_text()
    assert reviewer.post("edit", action="confirm", track=1)["distrust"] is None
    reviewer.review.close()
    assert "This case cannot be trusted" not in (tmp_path / "out/a/index.html").read_text()


def test_with_a_video_the_review_repeats_the_analysis_without_it(tmp_path):
    video = film(tmp_path / "a.mp4", T[:60])
    tracks = box_table(T[:60], ("hook", 1, 300 + 30 * T[:60], 200), ("grasper", 2, 600, 300))
    (tmp_path / "a-phase.txt").write_text("Frame\tPhase\n0\tFirst\n30\tSecond\n")
    (tmp_path / "takeovers.csv").write_text("case,start_s,end_s,kind\na,1,2,takeover\n")
    out = analysed(tmp_path, tracks, video=video, phases=tmp_path / "a-phase.txt", intervals=tmp_path / "takeovers.csv")
    video.unlink()
    reviewer = Reviewer(out)
    reviewer.post("edit", action="confirm", track=1)
    reviewer.review.close()
    before, after = (json.loads((out / "a" / name).read_text())["a"] for name in ("apm.json", "apm-reviewed.json"))
    assert before["corrected"] and list(before["phases"]) == ["First", "Second"]
    assert after == before | {"corrections": 1}


def test_edits_from_several_threads_and_reviews_are_never_lost(out):
    reviewers = [Reviewer(out), Reviewer(out)]

    def exclude(second):
        reviewer = reviewers[second % 2]
        client = reviewer.client.application.test_client()
        status = 409
        while status == 409:
            revision = client.get("/secret/cases/0/tracks").json["revision"]
            edit = {"revision": revision, "action": "exclude", "start_s": second, "end_s": second + 0.5}
            status = client.post("/secret/cases/0/edit", json=edit).status_code
        return status

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(exclude, range(8))) == [200] * 8
    for reviewer in reviewers:
        reviewer.review.close()
    assert sorted(each.start_s for each in corrections_in(out).read()) == list(range(8))
    assert "include 8 corrections" in (out / "a/index.html").read_text()
