"""Scores the trackers with TrackEval, and passes on the tracks of the best on the validation cases."""

from pathlib import Path
from typing import Any

import pandas as pd

from lapbench.core.files import atomic, read_json, write_json
from lapbench.core.params import Names
from lapbench.data.boxes import KEY, has_identities, looked_at, usual_step_s
from lapbench.study.stage import Stage, run
from lapbench.tracking.benchmark import at_rates, score_rows
from lapbench.tracking.protocol import CONTROLS, Trackers, TrackingParams


def main(stage: Stage, detector: str) -> None:
    folder, names = Path("work/tracks", detector), stage.read("trackers", Trackers)
    truth, parts = (
        pd.read_parquet("work/data/boxes.parquet"),
        read_json(Path("work/holdout", detector, "operation/parts.json")),
    )
    thinned = at_rates(
        pd.read_parquet(f"work/detections/{detector}.parquet"), stage.read("tracking", TrackingParams).rates
    )
    fastest, rows = next(iter(thinned)), []
    entries: list[tuple[str, dict[str, Any], pd.DataFrame]] = [
        (name, record, pd.read_parquet(folder / f"{name}.parquet", filters=[("rate", "==", record["rate"])]))
        for name in names
        for record in read_json(folder / f"{name}.json")
    ]
    for name in stage.read("track_files", Names):
        given = pd.read_parquet(folder / "files" / f"{name}.parquet").drop(columns="run", errors="ignore")
        entries.append((f"file:{name}", {"rate": fastest}, given.merge(looked_at(thinned[fastest])[[*KEY, "run"]])))
    for name, record, tracks in entries:
        for part in ("val", "test"):
            found = thinned[record["rate"]]
            found = found[found["case"].isin(parts[part])]
            if len(found) and (part == "test" or name in names):
                fps = (
                    1
                    / looked_at(found)
                    .groupby("case")["time_s"]
                    .agg(lambda times: usual_step_s(times.to_numpy()))
                    .median()
                )
                about = {"tracker": name, **record, "fps": round(fps, 2) if fps > 0 else None}
                rows += [about | row for row in score_rows(truth, found, tracks, part)]
    hota = {row["tracker"]: row["hota"] for row in rows if row["part"] == "val" and row["rate"] == fastest}
    best = max(names, key=lambda name: (name not in CONTROLS, hota.get(name, 0)))
    result = {"identities_derived": not has_identities(truth), "best": best, "validation_hota": hota, "rows": rows}
    write_json(Path("results/instruments", detector, "tracking.json"), result)
    with atomic(Path("work/best_tracks", f"{detector}.parquet")) as path:
        next(tracks for name, _, tracks in entries if name == best).drop(columns="rate").to_parquet(path)


if __name__ == "__main__":
    run(main)
