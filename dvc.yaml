# Each stage's deps are its data, then the code it runs. In the lapbench repository a test holds them to its imports.
stages:
  # Data

  phantom:
    foreach: ${phantoms}
    do:
      cmd: python -m stages.phantom ${item}
      params:
        - phantom
      deps:
        - stages/__init__.py
        - stages/phantom.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/tables.py
        - src/lapbench/phantom
        - src/lapbench/video/frames.py
      outs:
        - work/phantom/${item}

  download:
    foreach: ${downloads}
    do:
      cmd: python -m stages.download ${item}
      params:
        - download.${item}
      deps:
        - stages/__init__.py
        - stages/download.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/download.py
      outs:
        - work/download/${item}

  check:
    cmd: python -m stages.check
    params:
      - data
      - scales
      - grades
      - detectors
      - tools
    deps:
      - ${data.folder}
      - stages/__init__.py
      - stages/check.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/boxes.py
      - src/lapbench/data/grades.py
      - src/lapbench/data/m2cai16.py
      - src/lapbench/data/tables.py
      - src/lapbench/study/catalog.py
      - src/lapbench/study/inventory.py
      - src/lapbench/video
    outs:
      - work/data/graded.json
      - work/data/boxed.json
      - work/data/ratings.parquet
      - work/data/boxes.parquet
      - results/study.json

  # Difficulty

  frames:
    cmd: python -m stages.frames
    params:
      - frames
    deps:
      - work/data/graded.json
      - stages/__init__.py
      - stages/frames.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/difficulty/clips.py
      - src/lapbench/difficulty/settings.py
      - src/lapbench/study/catalog.py
      - src/lapbench/video
    outs:
      - work/frames
      - work/short_cases.json

  features:
    cmd: python -m stages.features
    params:
      - backbone
    deps:
      - work/frames
      - stages/__init__.py
      - stages/features.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/difficulty/backbone.py
      - src/lapbench/difficulty/settings.py
      - src/lapbench/nets
    outs:
      - work/features

  split:
    foreach: ${scales}
    do:
      cmd: python -m stages.split ${item}
      params:
        - split
      deps:
        - work/data/ratings.parquet
        - work/short_cases.json
        - stages/__init__.py
        - stages/split.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/grades.py
        - src/lapbench/data/splits.py
        - src/lapbench/data/tables.py
      outs:
        - work/splits/${item}.parquet

  train:
    foreach: ${scales}
    do:
      cmd: python -m stages.train ${item}
      params:
        - model
        - sca_blocks.${item}
        - transformer
        - train
      deps:
        - work/splits/${item}.parquet
        - work/frames
        - work/features
        - stages/__init__.py
        - stages/_experiment.py
        - stages/train.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/splits.py
        - src/lapbench/data/tables.py
        - src/lapbench/difficulty/backbone.py
        - src/lapbench/difficulty/experiment.py
        - src/lapbench/difficulty/grader.py
        - src/lapbench/difficulty/metrics.py
        - src/lapbench/difficulty/predictions.py
        - src/lapbench/difficulty/reduction.py
        - src/lapbench/difficulty/settings.py
        - src/lapbench/difficulty/snapshots.py
        - src/lapbench/difficulty/surgprod.py
        - src/lapbench/difficulty/training.py
        - src/lapbench/nets
      outs:
        - models/difficulty/${item}
        - work/predictions/${item}
        - results/training/${item}.json

  evaluate:
    foreach: ${scales}
    do:
      cmd: python -m stages.evaluate ${item}
      params:
        - model.variants
        - score.tau
      deps:
        - work/predictions/${item}
        - work/splits/${item}.parquet
        - work/data/ratings.parquet
        - work/short_cases.json
        - stages/__init__.py
        - stages/evaluate.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/tables.py
        - src/lapbench/difficulty/controls.py
        - src/lapbench/difficulty/metrics.py
        - src/lapbench/difficulty/predictions.py
      outs:
        - results/difficulty/${item}.json

  ablate:
    matrix:
      scale: ${scales}
      axis: ${ablations}
    cmd: python -m stages.ablate ${item.scale} ${item.axis}
    params:
      - ablation.base
      - ablation.values.${item.axis}
      - transformer
      - train
      - score.tau
    deps:
      - work/splits/${item.scale}.parquet
      - work/frames
      - work/features
      - stages/__init__.py
      - stages/_experiment.py
      - stages/ablate.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/splits.py
      - src/lapbench/data/tables.py
      - src/lapbench/difficulty/backbone.py
      - src/lapbench/difficulty/experiment.py
      - src/lapbench/difficulty/grader.py
      - src/lapbench/difficulty/metrics.py
      - src/lapbench/difficulty/predictions.py
      - src/lapbench/difficulty/reduction.py
      - src/lapbench/difficulty/settings.py
      - src/lapbench/difficulty/snapshots.py
      - src/lapbench/difficulty/surgprod.py
      - src/lapbench/difficulty/training.py
      - src/lapbench/nets
    outs:
      - results/ablations/${item.scale}-${item.axis}.json

  # Instruments

  holdout:
    foreach: ${detectors}
    do:
      cmd: python -m stages.holdout ${item}
      params:
        - holdout
      deps:
        - work/data/boxes.parquet
        - stages/__init__.py
        - stages/holdout.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/splits.py
        - src/lapbench/data/tables.py
      outs:
        - work/holdout/${item}/parts.json
        - work/holdout/${item}/train.parquet
        - work/holdout/${item}/val.parquet
        - work/holdout/${item}/test.parquet

  detector:
    foreach: ${detectors}
    do:
      cmd: python -m stages.detector ${item}
      params:
        - detector.${item}
        - tools
      deps:
        - work/data/boxed.json
        - work/holdout/${item}/train.parquet
        - work/holdout/${item}/val.parquet
        - stages/__init__.py
        - stages/detector.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/tables.py
        - src/lapbench/detection/settings.py
        - src/lapbench/detection/training.py
        - src/lapbench/detection/yolo.py
        - src/lapbench/nets
        - src/lapbench/study/catalog.py
        - src/lapbench/video
      outs:
        - models/detectors/${item}.pt
        - results/instruments/${item}/training.json

  score_boxes:
    foreach: ${detectors}
    do:
      cmd: python -m stages.score_boxes ${item}
      params:
        - detect.iou
        - detect.imgsz
      deps:
        - work/data/boxed.json
        - models/detectors/${item}.pt
        - work/holdout/${item}/parts.json
        - work/holdout/${item}/val.parquet
        - work/holdout/${item}/test.parquet
        - stages/__init__.py
        - stages/score_boxes.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/tables.py
        - src/lapbench/detection/detector.py
        - src/lapbench/detection/scoring.py
        - src/lapbench/detection/settings.py
        - src/lapbench/detection/yolo.py
        - src/lapbench/nets/hardware.py
        - src/lapbench/study/catalog.py
        - src/lapbench/video
      outs:
        - results/instruments/${item}/detection.json

  detect:
    foreach: ${detectors}
    do:
      cmd: python -m stages.detect ${item}
      params:
        - detect
        - runs.min_frames
      deps:
        - work/data/boxed.json
        - models/detectors/${item}.pt
        - work/holdout/${item}/parts.json
        - stages/__init__.py
        - stages/detect.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/tables.py
        - src/lapbench/detection/detector.py
        - src/lapbench/detection/settings.py
        - src/lapbench/detection/yolo.py
        - src/lapbench/nets/hardware.py
        - src/lapbench/study/catalog.py
        - src/lapbench/video
      outs:
        - work/detections/${item}.parquet

  track:
    matrix:
      detector: ${detectors}
      tracker: ${trackers}
    cmd: python -m stages.track ${item.detector} ${item.tracker}
    params:
      - tracker.${item.tracker}
    deps:
      - work/data/boxed.json
      - work/detections/${item.detector}.parquet
      - stages/__init__.py
      - stages/track.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/boxes.py
      - src/lapbench/data/tables.py
      - src/lapbench/nets
      - src/lapbench/study/catalog.py
      - src/lapbench/tracking/appearance.py
      - src/lapbench/tracking/geometry.py
      - src/lapbench/tracking/kalman.py
      - src/lapbench/tracking/linking.py
      - src/lapbench/tracking/protocol.py
      - src/lapbench/tracking/stock.py
      - src/lapbench/tracking/unitrack.py
      - src/lapbench/video
    outs:
      - work/tracks/${item.detector}/${item.tracker}.parquet

  score_tracks:
    foreach: ${detectors}
    do:
      cmd: python -m stages.score_tracks ${item}
      params:
        - trackers
        - tracker.one_per_class.high_score
      deps:
        - work/data/boxes.parquet
        - work/holdout/${item}/parts.json
        - work/detections/${item}.parquet
        - work/tracks/${item}
        - stages/__init__.py
        - stages/score_tracks.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/tables.py
        - src/lapbench/tracking/benchmark.py
        - src/lapbench/tracking/geometry.py
        - src/lapbench/tracking/protocol.py
        - src/lapbench/tracking/scoring.py
      outs:
        - work/best_tracks/${item}.parquet
        - results/instruments/${item}/tracking.json

  apm:
    foreach: ${detectors}
    do:
      cmd: python -m stages.apm ${item}
      params:
        - motion
      deps:
        - work/best_tracks/${item}.parquet
        - stages/__init__.py
        - stages/apm.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/tables.py
        - src/lapbench/motion
      outs:
        - results/instruments/${item}/apm.json
        - results/instruments/${item}/heat_maps.json

  # Report

  report:
    cmd: python -m stages.report
    params:
      - scales
      - ablations
      - detectors
    deps:
      - results
      - stages/__init__.py
      - stages/report.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/tables.py
      - src/lapbench/report/benchmark.py
      - src/lapbench/report/difficulty.py
      - src/lapbench/report/figures.py
      - src/lapbench/report/instruments.py
      - src/lapbench/report/page.py
      - src/lapbench/report/templates/page.html
    outs:
      - reports/index.html
      - reports/tables
      - reports/figures
      - reports/plots
    metrics:
      - reports/validation.json:
          cache: false

plots:
  - reports/plots/accuracy_by_window.json:
      title: Validation top-1 by window
      template: src/lapbench/report/templates/lines.json
      x: window
      y: top1
  - reports/plots/training.json:
      title: Validation log loss by epoch
      template: src/lapbench/report/templates/lines.json
      x: epoch
      y: val_loss
  - reports/plots/ablations.json:
      title: Validation QWK by ablated value
      template: src/lapbench/report/templates/lines.json
      x: value
      y: qwk
  - reports/plots/detector.json:
      title: Validation mAP50 by epoch
      template: src/lapbench/report/templates/lines.json
      x: epoch
      y: map50
