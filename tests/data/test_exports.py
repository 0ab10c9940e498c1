"""Labels as CVAT, Roboflow, Ultralytics, Label Studio, MOTChallenge and DeepLabCut leave them."""

import numpy as np
import pytest
from PIL import Image

import lapbench
from lapbench import UserError
from lapbench.data.boxes import BOX, present, write_boxes
from tests.builders import box_table, picture
from tests.data.files import anamorphic_film, coco, cvat_video, film, studio_task, voc, write, yolo_picture

CORNERS = 'xtl="5" ytl="5" xbr="25" ybr="25"'


def boxes(table, *columns):
    return present(table)[list(columns or BOX)].round(6).to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.yaml", "train: train/images\nnames: [Bipolar, Grasper]"),
        ("tools.yml", "names:\n  1: Grasper\n  0: Bipolar"),
        ("train/labels/classes.txt", "bipolar\ngrasper\n"),
        ("config/obj.names", "bipolar\r\ngrasper"),
        ("notes.json", {"categories": [{"id": 1, "name": "grasper"}, {"id": 0, "name": "bipolar"}]}),
    ],
)
def test_class_numbers_mean_what_the_export_declares(tmp_path, convert, capsys, name, content):
    yolo_picture(tmp_path / "train", "op_000025")
    write(tmp_path / name, content)
    assert boxes(convert("."), "case", "frame", "tool") == [["op", 25, "bipolar"]]
    assert "0 bipolar" in capsys.readouterr().err


def test_each_export_in_a_folder_has_its_own_classes(tmp_path, convert):
    for case, names in (("a", "[hook]"), ("b", "[clipper]")):
        yolo_picture(tmp_path / case / "train", f"{case}_25")
        write(tmp_path / case / "data.yaml", f"names: {names}")
    assert boxes(convert("."), "tool") == [["hook"], ["clipper"]]
    assert boxes(convert("b/train"), "tool") == [["clipper"]]
    write(tmp_path / "a/classes.txt", "grasper")
    with pytest.raises(UserError, match="different tools"):
        convert(".")
    write(tmp_path / "b/data.yaml", "")
    with pytest.raises(UserError, match="has no names"):
        convert("b")


def test_the_folders_of_a_split_are_no_operations(tmp_path, convert, inventory):
    for part, frame in (("train", 25), ("val", 50), ("test", 75)):
        yolo_picture(tmp_path / "ward", f"frame_{frame:06d}", images=f"images/{part}", labels=f"labels/{part}")
    assert set(convert("ward")["case"]) == {"ward"}
    assert len(inventory(tmp_path / "ward").catalog.cases) == 1


@pytest.mark.parametrize(
    ("stems", "cases"),
    [
        (["1a2b3c4d-op_25", "20210304-op_50", "5e6f7a8b__op_75"], {"op"}),
        (["1a2b3c4d-frame_25", "5e6f7a8b-50"], {"ward"}),
        (["op_25_png.rf.0a1b", "op_mp4-50_jpg.rf.2c3d"], {"op"}),
        (["1a2b3c4d-op_25", "1a2b3c4d-op_50"], {"1a2b3c4d-op"}),
        (["20210304-op_25", "20210305-op_25"], {"20210304-op", "20210305-op"}),
    ],
)
def test_an_uploads_hash_is_no_operation_but_a_date_or_a_pseudonym_is(tmp_path, convert, inventory, stems, cases):
    for stem in stems:
        yolo_picture(tmp_path / "ward", stem)
    assert set(convert("ward")["case"]) == cases
    assert {entry.name for entry in inventory(tmp_path / "ward").labelled.cases.values()} == cases


def test_of_roboflows_augmented_copies_one_is_kept_with_its_own_labels(tmp_path, inventory):
    yolo_picture(tmp_path / "train", "op_25_png.rf.bbbb", "0 0.2 0.5 0.2 0.2")
    yolo_picture(tmp_path / "valid", "op_25_png.rf.aaaa", "0 0.8 0.5 0.2 0.2")
    found = inventory(tmp_path)
    assert boxes(found.boxes) == [[70, 40, 90, 60]]
    assert [file.name for entry in found.catalog.cases.values() for file in entry.files] == ["op_25_png.rf.aaaa.jpg"]
    assert "further copies" in "\n".join(found.account.lines)


@pytest.mark.parametrize(
    ("line", "more"),
    [
        ("0 0.4 0.4 0.6 0.4 0.6 0.6 0.4 0.6", {}),
        ("0 0.4 0.4 0.6 0.4 0.5 0.6", {}),
        ("0\t0.5 0.5 0.2 0.2 0.9", {"score": 0.9}),
        ("0 0.4 0.4 0.6 0.4 0.6 0.6 0.4 0.6 0.9", {"score": 0.9}),
        ("0 0.5 0.5 0.2 0.2 7", {"track": 7}),
    ],
)
def test_yolo_polygons_scores_and_tracks(tmp_path, convert, line, more):
    yolo_picture(tmp_path, "op_1", line)
    assert boxes(convert("."), *BOX, *more) == [[40, 40, 60, 60, *more.values()]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("9 0.5 0.5 0.2 0.2", "class 9 is not one of the 7"),
        ("0 50 50 20 20", "fractions of the picture"),
        ("hook 0.5 0.5 0.2 0.2", "line 1: is not a class"),
        ("0 0.5 0.5", "line 1: is not a class"),
    ],
)
def test_a_damaged_yolo_file_is_never_an_empty_frame(tmp_path, convert, line, message):
    yolo_picture(tmp_path, "op_1")
    yolo_picture(tmp_path, "op_2", line)
    with pytest.raises(UserError, match=f"op_2.txt.*{message}"):
        convert(".")


def test_an_operation_with_no_label_file_is_unlabelled_and_named(tmp_path, convert, capsys):
    yolo_picture(tmp_path, "a_25")
    for name in ("a_50", "b_25", "holiday"):
        picture(tmp_path / f"images/{name}.jpg", (100, 100))
    assert convert(".")[["case", "frame"]].to_numpy().tolist() == [["a", 25], ["a", 50]]
    said = capsys.readouterr().err
    assert "cases with no labels (b)" in said and "holiday.jpg" in said


def test_yolo_with_no_pictures_takes_the_size_from_the_video(tmp_path, convert):
    write(tmp_path / "export/obj.names", "hook")
    write(tmp_path / "export/obj_train_data/frame_000005.txt", "0 0.5 0.5 0.25 0.25")
    with pytest.raises(UserError, match="add --video"):
        convert("export")
    film(tmp_path / "op.mp4")
    assert boxes(convert("export", "op.mp4"), "case", "time_s", *BOX) == [["op", 0.2, 24, 18, 40, 30]]


@pytest.mark.parametrize("kind", ["lapbench", "voc", "yolo"])
def test_two_formats_in_one_folder_are_both_read(tmp_path, convert, inventory, kind):
    yolo_picture(tmp_path / "new", "a_25")
    picture(tmp_path / "old/b_25.jpg", (100, 100))
    write(tmp_path / "old/b_25.xml", voc((100, 100), [("hook", 1, 2, 3, 4)]))
    assert boxes(convert("."), "case", "tool") == [["a", "grasper"], ["b", "hook"]]
    assert len(inventory(tmp_path, kind).labelled.cases) == 2


def test_a_frame_labelled_in_two_ways_is_refused_unless_the_study_names_its_format(tmp_path, convert, inventory):
    yolo_picture(tmp_path, "a_25")
    write(tmp_path / "a_25.xml", voc((100, 100), [("grasper", 41, 41, 60, 60)]))
    assert len(convert(".")) == 1
    write(tmp_path / "a_25.xml", voc((100, 100), [("hook", 40, 40, 60, 60)]))
    with pytest.raises(UserError, match="other boxes; keep one"):
        convert(".")
    assert boxes(inventory(tmp_path, "voc").boxes, "tool") == [["hook"]]


def test_a_box_table_counts_before_the_export_it_was_made_from(tmp_path, inventory):
    yolo_picture(tmp_path, "a_25")
    yolo_picture(tmp_path, "b_25")
    write(tmp_path / "boxes.csv", "case,frame,time_s,width,height,x1,y1,x2,y2,tool\na,25,1,100,100,1,2,3,4,hook")
    assert sorted(inventory(tmp_path).boxes["tool"]) == ["grasper", "hook"]


def test_cvats_frames_of_a_video_take_its_name_and_its_clock(tmp_path, convert):
    film(tmp_path / "op.mp4", 60, rate=50)
    write(tmp_path / "annotations/instances_default.json", coco(["frame_000000.png", "frame_000050.png"]))
    table = convert("annotations/instances_default.json", "op.mp4")
    assert boxes(table, "case", "frame", "time_s") == [["op", 0, 0], ["op", 50, 1]]


def test_coco_keeps_tracks_and_rotation_and_names_other_attributes(tmp_path, convert, capsys):
    attributes = {"track_id": 0, "rotation": 90.0, "hand": "left"}
    write(tmp_path / "a.json", coco(["op_0.jpg", "op_1.jpg"], (100, 100), (10, 45, 80, 10), attributes=attributes))
    assert boxes(convert("a.json"), *BOX, "track") == [[45, 10, 55, 90, 0]] * 2
    assert "attributes (hand)" in capsys.readouterr().err


def test_cvat_for_video(tmp_path, convert):
    shapes = f'<box frame="10" outside="0" {CORNERS}/><box frame="15" outside="1" {CORNERS}/>'
    every_fifth = "<start_frame>10</start_frame><frame_filter>step=5</frame_filter>"
    write(
        tmp_path / "annotations.xml",
        cvat_video("op.mp4", 3, f'<track id="4" label="Hook">{shapes}</track>', every_fifth),
    )
    film(tmp_path / "op.mp4")
    table = convert("annotations.xml", "op.mp4")
    assert table["frame"].tolist() == [10, 15, 20]
    assert boxes(table, "case", "frame", "tool", "track", *BOX) == [["op", 10, "hook", 4, 5, 5, 25, 25]]


@pytest.mark.parametrize(
    "labels",
    [
        f'<track id="0" label="hook" task_id="3"><box frame="7" outside="0" {CORNERS}/></track>',
        f'<image name="frame_000007" task_id="3" width="64" height="48"><box label="hook" {CORNERS}/></image>',
    ],
)
def test_a_cvat_project_numbers_the_frames_of_each_subset_in_one_run(tmp_path, convert, labels):
    size = "<size>5</size><original_size><width>64</width><height>48</height></original_size>"
    subsets = enumerate(["Test", "Train", "Train"], 1)
    tasks = [
        f"<task><id>{at}</id><subset>{name}</subset>{size}<source>op{at}.mp4</source></task>" for at, name in subsets
    ]
    meta = f"<meta><project><tasks>{''.join(tasks)}</tasks></project></meta>"
    write(tmp_path / "a.xml", f"<annotations>{meta}{labels}</annotations>")
    assert boxes(convert("a.xml"), "case", "frame") == [["op3", 2]]


def test_label_studio_turns_a_box_about_its_corner_and_skips_what_nobody_labelled(tmp_path, convert):
    value = {"x": 30, "y": 10, "width": 40, "height": 20, "rotation": 90, "rectanglelabels": ["hook"]}
    untouched = {"data": {"image": "/data/upload/3/op_50.jpg"}, "annotations": []}
    write(tmp_path / "a.json", [studio_task("op_0.jpg", [value], (100, 100)), studio_task("op_25.jpg", []), untouched])
    table = convert("a.json")
    assert table["frame"].tolist() == [0, 25] and boxes(table) == [[10, 10, 30, 50]]


def test_a_mot_folder_counts_its_pictures_from_one_at_its_own_rate(tmp_path, convert, inventory):
    for number in (1, 2, 3):
        picture(tmp_path / f"op/img1/{number:06d}.jpg", (64, 48))
    write(tmp_path / "op/gt/gt.txt", "2,1,6,6,20,20,1,1,1.0\n2,2,6,6,20,20,0,1,1.0\n")
    write(tmp_path / "op/gt/labels.txt", "hook\n")
    write(tmp_path / "op/seqinfo.ini", "[Sequence]\nframeRate=10\nseqLength=3\nimWidth=64\nimHeight=48\n")
    assert boxes(convert("op"), "case", "frame", "time_s", "tool", *BOX) == [["op", 1, 0.1, "hook", 5, 5, 25, 25]]
    found = inventory(tmp_path)
    (recording,) = found.catalog.recordings(tmp_path).values()
    assert recording.stills[1].name == "000002.jpg" and found.boxes["frame"].tolist() == [0, 1, 2]
    film(tmp_path / "video/op.mp4")
    with pytest.raises(UserError, match=r"declares 3 frames, but .* has 25"):
        convert("op", "video")


def test_sparse_truth_scores_the_same_as_motchallenge_text(tmp_path):
    times_s = np.arange(60) / 25
    tracks = box_table(times_s, ("hook", 1, 100 + times_s, 100))
    write_boxes(tmp_path / "tracks.csv", tracks)
    write_boxes(tmp_path / "truth.csv", tracks[tracks["frame"].isin([0, 7, 50])])
    lapbench.convert(tmp_path / "truth.csv", tmp_path / "mot", to="mot")
    assert lapbench.score_tracks(tmp_path / "mot/a.txt", tmp_path / "tracks.csv")["hota"] == 1


def deeplabcut(parts):
    rows = [["scorer", *["net"] * 3 * len(parts)], ["bodyparts", *np.repeat(parts, 3)]]
    rows += [["coords", *["x", "y", "likelihood"] * len(parts)]]
    rows += [[frame, *[10 + frame, 20, 0.99] * len(parts)] for frame in range(25)]
    return "\n".join(",".join(map(str, row)) for row in rows)


@pytest.mark.parametrize("parts", [["hook"], ["hook_shaft", "Hook tip"], ["hook", "gallbladder"]])
def test_a_deeplabcut_tip_moves_at_its_speed(tmp_path, convert, parts):
    write(tmp_path / "tips.csv", deeplabcut(parts))
    film(tmp_path / "op.mp4")
    table = convert("tips.csv", "op.mp4")
    assert set(table["tool"]) == {"hook"} and set(table["track"]) == {1}
    assert np.diff(table["tip_x"]) / np.diff(table["time_s"]) == pytest.approx(25)


def test_points_of_which_any_could_be_the_tip_are_refused(tmp_path, convert):
    write(tmp_path / "tips.csv", deeplabcut(["hook_jaw", "hook_shaft"]))
    film(tmp_path / "op.mp4")
    with pytest.raises(UserError, match="any of hook_jaw, hook_shaft could be"):
        convert("tips.csv", "op.mp4")


def test_numbers_that_could_count_seconds_are_asked_about(tmp_path, convert):
    film(tmp_path / "op.mp4", 75)
    write(tmp_path / "a.json", coco([f"op_{number:04d}.jpg" for number in (1, 2, 3)]))
    with pytest.raises(UserError, match="--stills-fps 25 or --stills-fps 1"):
        convert("a.json", "op.mp4")
    assert convert("a.json", "op.mp4", stills_fps=1, first_number=1)["frame"].tolist() == [0, 25, 50]
    assert convert("a.json", "op.mp4", stills_fps=25)["frame"].tolist() == [1, 2, 3]


def test_boxes_on_stored_pixels_are_scaled_and_other_sizes_refused(tmp_path, convert):
    anamorphic_film(tmp_path / "op.mp4")
    write(tmp_path / "a.json", coco(["op_5.jpg"], (72, 54), (6, 5, 18, 20)))
    assert boxes(convert("a.json", "op.mp4"), "width", *BOX) == [[96, 8, 5, 32, 25]]
    write(tmp_path / "a.json", coco(["op_5.jpg"], (48, 27)))
    with pytest.raises(UserError, match="is 96×54 pixels, not 48×27"):
        convert("a.json", "op.mp4")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", [{"image_id": "op_0", "category_id": 3, "bbox": [5, 5, 20, 20]}], 'bare list.*"images"'),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '{"images": [', "is not JSON"),
        ("a.json", coco(["op_0.jpg"]) | {"categories": []}, "category_id 1, which the file does not list"),
        ("a.json", coco(["op_0.jpg"], bbox=[5, 5, -2, 2]), "ends before it begins"),
        ("a.json", coco(["holiday.jpg"]), "is not named like"),
        ("a.json", coco(["op_30.jpg"]), "names frame 30, but .* only frames 0 to 24"),
        ("a.json", coco(["other_5.jpg"]), "holds no footage of case other"),
        ("a.xml", "<annotations><track", "is not XML"),
        ("a.xml", cvat_video("op.mp4", 10**9, ""), "more than 10000000 frames"),
        ("a.xml", cvat_video("op.mp4", 5, '<track id="0" label="tip"><points frame="0"/></track>'), "gives no box"),
        ("a.zip", "", "unpack it"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_gets_a_message(tmp_path, convert, name, content, message):
    film(tmp_path / "op.mp4")
    write(tmp_path / name, content)
    with pytest.raises(UserError, match=message):
        convert(name, "op.mp4")


def test_a_huge_picture_gets_a_message(tmp_path, convert):
    yolo_picture(tmp_path, "op_1")
    (tmp_path / "images/op_1.jpg").unlink()
    Image.new("1", (20_000, 20_000)).save(tmp_path / "images/op_1.png")
    with pytest.raises(UserError, match=r"op_1\.png"):
        convert(".")


def test_stills_may_be_links_into_a_cache(tmp_path, inventory):
    picture(tmp_path / "cache/3f/9a.jpg", (100, 100))
    write(tmp_path / "ward/op/25.txt", "0 0.5 0.5 0.2 0.2")
    (tmp_path / "ward/op/25.jpg").symlink_to(tmp_path / "cache/3f/9a.jpg")
    assert [entry.name for entry in inventory(tmp_path / "ward").labelled.cases.values()] == ["op"]


def test_convert_replaces_no_file_of_the_users(tmp_path):
    write(tmp_path / "a.json", coco(["op_0.jpg"]))
    with pytest.raises(UserError, match=r"mine\.csv"):
        lapbench.convert(tmp_path / "a.json", write(tmp_path / "mine.csv", "my work"))
    assert (tmp_path / "mine.csv").read_text() == "my work"


def test_the_roboflow_set_as_it_is(real_data, convert):
    table = convert(real_data / "cholec80-roboflow")
    assert (len(table.drop_duplicates(["case", "frame"])), table["case"].nunique()) == (2096, 10)
    assert (table["time_s"] == table["frame"]).all()


def test_keypoints_are_no_polygon(tmp_path, convert):
    yolo_picture(tmp_path, "op_1", "0 0.5 0.5 0.2 0.2 0.55 0.45")
    write(tmp_path / "data.yaml", "names: [hook]\nkpt_shape: [1, 2]")
    assert boxes(convert(".")) == [[40, 40, 60, 60]]


def test_ultralytics_counts_a_videos_frames_from_one_and_skips_empty_ones(tmp_path, convert):
    film(tmp_path / "op.mp4")
    for number in (2, 3, 25):
        write(tmp_path / f"predict2/labels/op_{number}.txt", "0 0.5 0.5 0.2 0.2 0.9")
    table = convert("predict2", "op.mp4")
    assert boxes(table, "frame") == [[1], [2], [24]] and len(table) == 25


def test_a_voc_file_named_by_a_counter_says_which_picture_it_labels(tmp_path, convert):
    content = voc((100, 100), [("hook", 1, 2, 3, 4)]).replace("<size>", "<filename>op_000050.jpg</filename><size>")
    write(tmp_path / "0001.xml", content)
    assert boxes(convert("."), "case", "frame") == [["op", 50]]
