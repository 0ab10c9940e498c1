"""Files as labelling tools and recorders write them. The writers follow each tool's layout, not lapbench's readers."""

import json
import zlib
from fractions import Fraction

import av
import numpy as np

from lapbench.data.boxes import BOX, present
from tests.builders import picture, write_video

SIZE = (64, 48)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def film(path, frames=25, rate=25, **tags):
    """A small video whose pictures depend on its path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = np.random.default_rng(zlib.crc32(str(path).encode())).integers(256, size=(*SIZE[::-1], 3), dtype="u1")
    return write_video(path, np.arange(frames) / rate, [image] * frames, rate=rate, **tags)


def anamorphic_film(path):
    """Stored at 72×54, shown at 96×54."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, width=72, height=54)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        for _ in range(25):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((54, 72, 3), 99, "u1"), format="rgb24")))
        container.mux(stream.encode(None))


def without_tags(path):
    """As `ffmpeg -map_metadata -1 -c copy` does."""
    copy = path.with_name("copy" + path.suffix)
    with av.open(str(path)) as source, av.open(str(copy), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None:
                packet.stream = stream
                target.mux(packet)
    copy.replace(path)


def coco(names, size=SIZE, bbox=(5, 5, 20, 20), **extra):
    """One hook on each picture."""
    return {
        "images": [{"id": at, "file_name": name, "width": size[0], "height": size[1]} for at, name in enumerate(names)],
        "categories": [{"id": 1, "name": "Hook"}],
        "annotations": [{"image_id": at, "category_id": 1, "bbox": bbox, **extra} for at in range(len(names))],
    }


def yolo_picture(folder, stem, line="0 0.5 0.5 0.2 0.2", images="images", labels="labels"):
    picture(folder / images / f"{stem}.jpg", (100, 100))
    write(folder / labels / f"{stem}.txt", line)


def voc(size, boxes):
    tags = ("xmin", "ymin", "xmax", "ymax")
    objects = [
        f"<object><name>{tool}</name><bndbox>{''.join(map('<{0}>{1}</{0}>'.format, tags, corners))}</bndbox></object>"
        for tool, *corners in boxes
    ]
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{''.join(objects)}</annotation>"


def cvat_video(source, frames, tracks, more=""):
    size = f"<original_size><width>{SIZE[0]}</width><height>{SIZE[1]}</height></original_size>"
    task = f"<task><size>{frames}</size>{more}{size}<source>{source}</source></task>"
    return f"<annotations><version>1.1</version><meta>{task}</meta>{tracks}</annotations>"


def studio_task(name, values, size=SIZE):
    sized = {"original_width": size[0], "original_height": size[1]}
    results = [{"id": f"r{at}", "type": "rectanglelabels", "value": value, **sized} for at, value in enumerate(values)]
    return {"data": {"image": f"/data/upload/3/{name}"}, "annotations": [{"result": results}]}


def _frames(table):
    for (case, frame), rows in table.groupby(["case", "frame"]):
        yield f"{case}_{frame:06d}", present(rows)


def _tools(table):
    return sorted(set(table["tool"].dropna()), reverse=True)


def _cvat_corners(row):
    return f'xtl="{row.x1}" ytl="{row.y1}" xbr="{row.x2}" ybr="{row.y2}"'


def write_voc(table, folder):
    for name, rows in _frames(table):
        write(folder / f"{name}.xml", voc(SIZE, rows[["tool", *BOX]].to_numpy()))


def write_yolo(table, folder):
    write(folder / "data.yaml", f"names: {_tools(table)}")
    for name, rows in _frames(table):
        lines = [
            f"{_tools(table).index(row.tool)} {(row.x1 + row.x2) / 2 / SIZE[0]} {(row.y1 + row.y2) / 2 / SIZE[1]} "
            f"{(row.x2 - row.x1) / SIZE[0]} {(row.y2 - row.y1) / SIZE[1]} {row.score} {row.track}\n"
            for row in rows.itertuples()
        ]
        write(folder / f"labels/{name}.txt", "".join(lines))


def write_coco(table, folder):
    content = coco([f"{name}.jpg" for name, _ in _frames(table)])
    content["categories"] = [{"id": 7 * at, "name": tool} for at, tool in enumerate(_tools(table))]
    content["annotations"] = [
        {"image_id": at, "category_id": 7 * _tools(table).index(row.tool), "score": row.score}
        | {"bbox": [row.x1, row.y1, row.x2 - row.x1, row.y2 - row.y1], "attributes": {"track_id": int(row.track)}}
        for at, (_, rows) in enumerate(_frames(table))
        for row in rows.itertuples()
    ]
    write(folder / "annotations/instances_default.json", content)


def write_cvat_images(table, folder):
    images = []
    for name, rows in _frames(table):
        boxes = "".join(f'<box label="{row.tool}" {_cvat_corners(row)}/>' for row in rows.itertuples())
        images.append(f'<image name="{name}.jpg" width="{SIZE[0]}" height="{SIZE[1]}">{boxes}</image>')
    write(folder / "annotations.xml", f"<annotations>{''.join(images)}</annotations>")


def write_cvat_video(table, folder):
    for case, rows in table.groupby("case"):
        tracks = []
        for (track, tool), boxes in rows.groupby(["track", "tool"]):
            shapes = "".join(
                f'<box frame="{row.frame}" outside="0" {_cvat_corners(row)}/>' for row in boxes.itertuples()
            )
            tracks.append(f'<track id="{track}" label="{tool}">{shapes}</track>')
        write(folder / case / "annotations.xml", cvat_video(f"{case}.mp4", rows["frame"].max() + 1, "".join(tracks)))


def write_label_studio(table, folder):
    tasks = []
    for at, (name, rows) in enumerate(_frames(table)):
        values = [
            {"x": 100 * row.x1 / SIZE[0], "y": 100 * row.y1 / SIZE[1], "rectanglelabels": [row.tool]}
            | {"width": 100 * (row.x2 - row.x1) / SIZE[0], "height": 100 * (row.y2 - row.y1) / SIZE[1]}
            for row in rows.itertuples()
        ]
        tasks.append(studio_task(f"{zlib.crc32(bytes([at])):08x}-{name}.jpg", values))
    write(folder / "project.json", tasks)


def write_mot_folders(table, folder):
    for case, rows in table.groupby("case"):
        lines = [
            f"{row.frame + 1},{row.track},{row.x1 + 1},{row.y1 + 1},{row.x2 - row.x1},{row.y2 - row.y1},1,"
            f"{_tools(table).index(row.tool) + 1},1.0\n"
            for row in present(rows).itertuples()
        ]
        write(folder / case / "gt/gt.txt", "".join(lines))
        write(folder / case / "gt/labels.txt", "\n".join(_tools(table)))
        declared = f"frameRate=25\nseqLength={rows['frame'].max() + 1}\nimWidth={SIZE[0]}\nimHeight={SIZE[1]}"
        write(folder / case / "seqinfo.ini", f"[Sequence]\n{declared}\n")


def write_deeplabcut(table, folder):
    for case, rows in table.groupby("case"):
        tips = present(rows).assign(x=(rows["x1"] + rows["x2"]) / 2, y=(rows["y1"] + rows["y2"]) / 2)
        names = {track: f"{tool}_tip{track}" for track, tool in tips[["track", "tool"]].to_numpy()}
        lines = [["scorer", *["net"] * 3 * len(names)], ["bodyparts", *np.repeat(list(names.values()), 3)]]
        lines.append(["coords", *["x", "y", "likelihood"] * len(names)])
        seen = {(row.frame, row.track): (row.x, row.y, 0.9) for row in tips.itertuples()}
        for frame in rows["frame"].unique():
            lines.append([frame, *(value for track in names for value in seen.get((frame, track), (3, 3, 0.01)))])
        write(folder / f"{case}DLC_resnet50_shuffle1.csv", "\n".join(",".join(map(str, line)) for line in lines))
