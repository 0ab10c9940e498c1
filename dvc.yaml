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
        - src/lapbench/phantom/anatomy.py
        - src/lapbench/phantom/camera.py
        - src/lapbench/phantom/curves.py
        - src/lapbench/phantom/findings.py
        - src/lapbench/phantom/generate.py
        - src/lapbench/phantom/instruments.py
        - src/lapbench/phantom/operation.py
        - src/lapbench/phantom/render.py
        - src/lapbench/phantom/shapes.py
        - src/lapbench/video/frames.py
        - src/lapbench/video/skipping.py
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
      - variables
      - split.group_by
      - detectors
      - tools
    deps:
      - ${data.folder}
      - stages/__init__.py
      - stages/check.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/boxes.py
      - src/lapbench/data/cases.py
      - src/lapbench/data/cholec.py
      - src/lapbench/data/coco.py
      - src/lapbench/data/grades.py
      - src/lapbench/data/stills.py
      - src/lapbench/data/tables.py
      - src/lapbench/data/timeline.py
      - src/lapbench/study/catalog.py
      - src/lapbench/study/context.py
      - src/lapbench/study/formats.py
      - src/lapbench/study/inventory.py
      - src/lapbench/video/decord_reader.py
      - src/lapbench/video/finding.py
      - src/lapbench/video/frames.py
      - src/lapbench/video/recordings.py
      - src/lapbench/video/skipping.py
    outs:
      - work/data/graded.json
      - work/data/boxed.json
      - work/data/cases.parquet
      - work/data/variables.parquet
      - work/data/takeovers.parquet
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
      - src/lapbench/video/decord_reader.py
      - src/lapbench/video/frames.py
      - src/lapbench/video/recordings.py
      - src/lapbench/video/skipping.py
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
      - src/lapbench/nets/hardware.py
      - src/lapbench/nets/layouts.py
      - src/lapbench/nets/registry.py
      - src/lapbench/nets/videomae.py
      - src/lapbench/nets/weights.py
    outs:
      - work/features

  split:
    foreach: ${scales}
    do:
      cmd: python -m stages.split ${item}
      params:
        - split
      deps:
        - work/data/cases.parquet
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
        - work/splits/${item}.csv
        - splits/${item}.json:
            cache: false
            persist: true

  train:
    foreach: ${scales}
    do:
      cmd: python -m stages.train ${item}
      params:
        - model
        - sca_blocks.${item}
        - transformer
        - train
        - seeds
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
        - src/lapbench/difficulty/folds.py
        - src/lapbench/difficulty/footage.py
        - src/lapbench/difficulty/grader.py
        - src/lapbench/difficulty/metrics.py
        - src/lapbench/difficulty/reduction.py
        - src/lapbench/difficulty/settings.py
        - src/lapbench/difficulty/snapshots.py
        - src/lapbench/difficulty/surgprod.py
        - src/lapbench/difficulty/training.py
        - src/lapbench/nets
      outs:
        - models/difficulty/${item}/surgprod
        - work/predictions/${item}/surgprod

  baseline:
    matrix:
      scale: ${scales}
      name: ${baselines}
    cmd: python -m stages.baseline ${item.scale} ${item.name}
    params:
      - baseline.${item.name}
      - model.t
      - model.k
      - sca_blocks.${item.scale}
      - transformer
      - train
      - seeds
    deps:
      - work/splits/${item.scale}.parquet
      - work/frames
      - work/features
      - stages/__init__.py
      - stages/_experiment.py
      - stages/baseline.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/splits.py
      - src/lapbench/data/tables.py
      - src/lapbench/difficulty/backbone.py
      - src/lapbench/difficulty/experiment.py
      - src/lapbench/difficulty/folds.py
      - src/lapbench/difficulty/footage.py
      - src/lapbench/difficulty/grader.py
      - src/lapbench/difficulty/metrics.py
      - src/lapbench/difficulty/reduction.py
      - src/lapbench/difficulty/settings.py
      - src/lapbench/difficulty/snapshots.py
      - src/lapbench/difficulty/surgprod.py
      - src/lapbench/difficulty/training.py
      - src/lapbench/nets
    outs:
      - work/predictions/${item.scale}/baselines/${item.name}

  evidence:
    foreach: ${scales}
    do:
      cmd: python -m stages.evidence ${item}
      params:
        - evidence
        - seeds
      deps:
        - work/splits/${item}.parquet
        - work/data/variables.parquet
        - work/features
        - stages/__init__.py
        - stages/evidence.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/splits.py
        - src/lapbench/data/tables.py
        - src/lapbench/difficulty/evidence.py
        - src/lapbench/difficulty/evidence_training.py
        - src/lapbench/difficulty/folds.py
        - src/lapbench/difficulty/footage.py
        - src/lapbench/difficulty/metrics.py
        - src/lapbench/difficulty/ordinal.py
        - src/lapbench/difficulty/reduction.py
        - src/lapbench/difficulty/settings.py
        - src/lapbench/difficulty/variables.py
        - src/lapbench/nets/hardware.py
        - src/lapbench/nets/layouts.py
        - src/lapbench/nets/weights.py
      outs:
        - models/difficulty/${item}/evidence.pt
        - work/predictions/${item}/evidence

  controls:
    foreach: ${scales}
    do:
      cmd: python -m stages.controls ${item}
      deps:
        - work/splits/${item}.parquet
        - work/features
        - stages/__init__.py
        - stages/controls.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/splits.py
        - src/lapbench/data/tables.py
        - src/lapbench/difficulty/folds.py
        - src/lapbench/difficulty/footage.py
        - src/lapbench/difficulty/ordinal.py
        - src/lapbench/difficulty/pooled.py
        - src/lapbench/difficulty/settings.py
        - src/lapbench/nets/hardware.py
      outs:
        - work/predictions/${item}/controls

  oracle:
    matrix:
      phantom: ${phantoms}
      scale: ${scales}
    cmd: python -m stages.oracle ${item.phantom} ${item.scale}
    params:
      - phantom.finding_onset_s
    deps:
      - work/splits/${item.scale}.parquet
      - work/frames/about.json
      - work/phantom/${item.phantom}/truth/findings.csv
      - stages/__init__.py
      - stages/oracle.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/splits.py
      - src/lapbench/data/tables.py
      - src/lapbench/difficulty/folds.py
      - src/lapbench/difficulty/settings.py
      - src/lapbench/phantom/findings.py
      - src/lapbench/phantom/oracle.py
    outs:
      - work/predictions/${item.scale}/oracles/${item.phantom}

  plugin:
    matrix:
      scale: ${scales}
      name: ${plugins}
    cmd: python -m stages.plugin ${item.scale} ${item.name}
    params:
      - plugin.${item.name}
      - seeds
    deps:
      - plugins
      - work/splits/${item.scale}.parquet
      - work/data/variables.parquet
      - work/frames
      - work/features
      - stages/__init__.py
      - stages/plugin.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/splits.py
      - src/lapbench/data/tables.py
      - src/lapbench/difficulty/folds.py
      - src/lapbench/difficulty/footage.py
      - src/lapbench/difficulty/plugins.py
      - src/lapbench/difficulty/settings.py
    outs:
      - work/predictions/${item.scale}/plugins/${item.name}

  submission:
    matrix:
      scale: ${scales}
      name: ${submissions}
    cmd: python -m stages.submission ${item.scale} ${item.name}
    params:
      - scales
      - frames.w_max
    deps:
      - submissions/${item.name}.csv
      - work/splits
      - stages/__init__.py
      - stages/submission.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/splits.py
      - src/lapbench/data/tables.py
      - src/lapbench/difficulty/folds.py
      - src/lapbench/difficulty/predictions.py
    outs:
      - work/predictions/${item.scale}/files/${item.name}

  evaluate:
    foreach: ${scales}
    do:
      cmd: python -m stages.evaluate ${item}
      params:
        - model.variants
        - baselines
        - plugins
        - submissions
        - phantoms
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
        - src/lapbench/data/splits.py
        - src/lapbench/data/tables.py
        - src/lapbench/difficulty/comparison.py
        - src/lapbench/difficulty/controls.py
        - src/lapbench/difficulty/folds.py
        - src/lapbench/difficulty/intervals.py
        - src/lapbench/difficulty/metrics.py
        - src/lapbench/difficulty/predictions.py
        - src/lapbench/difficulty/summary.py
      outs:
        - results/difficulty/${item}.json

  attention:
    foreach: ${scales}
    do:
      cmd: python -m stages.attention ${item}
      params:
        - show_real_frames
      deps:
        - models/difficulty/${item}/surgprod
        - work/splits/${item}.parquet
        - work/frames
        - work/features
        - stages/__init__.py
        - stages/attention.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/splits.py
        - src/lapbench/data/tables.py
        - src/lapbench/difficulty/attention.py
        - src/lapbench/difficulty/backbone.py
        - src/lapbench/difficulty/folds.py
        - src/lapbench/difficulty/grader.py
        - src/lapbench/difficulty/reduction.py
        - src/lapbench/difficulty/settings.py
        - src/lapbench/difficulty/snapshots.py
        - src/lapbench/difficulty/surgprod.py
        - src/lapbench/nets/hardware.py
        - src/lapbench/nets/layouts.py
        - src/lapbench/nets/registry.py
        - src/lapbench/nets/videomae.py
        - src/lapbench/nets/weights.py
      outs:
        - results/attention/${item}.json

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
      - seeds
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
      - src/lapbench/difficulty/folds.py
      - src/lapbench/difficulty/footage.py
      - src/lapbench/difficulty/grader.py
      - src/lapbench/difficulty/metrics.py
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
    matrix:
      detector: ${detectors}
      holdout: ${holdouts}
    cmd: python -m stages.holdout ${item.detector} ${item.holdout}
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
      - work/holdout/${item.detector}/${item.holdout}/parts.json
      - work/holdout/${item.detector}/${item.holdout}/train.parquet
      - work/holdout/${item.detector}/${item.holdout}/val.parquet
      - work/holdout/${item.detector}/${item.holdout}/test.parquet

  detector:
    matrix:
      detector: ${detectors}
      holdout: ${holdouts}
    cmd: python -m stages.detector ${item.detector} ${item.holdout}
    params:
      - detector.${item.detector}
      - tools
      - data.terms
    deps:
      - work/data/boxed.json
      - work/holdout/${item.detector}/${item.holdout}/train.parquet
      - work/holdout/${item.detector}/${item.holdout}/val.parquet
      - stages/__init__.py
      - stages/detector.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/boxes.py
      - src/lapbench/data/coco.py
      - src/lapbench/data/stills.py
      - src/lapbench/data/tables.py
      - src/lapbench/detection/augment.py
      - src/lapbench/detection/card.py
      - src/lapbench/detection/dino.py
      - src/lapbench/detection/dino_training.py
      - src/lapbench/detection/examples.py
      - src/lapbench/detection/layout.py
      - src/lapbench/detection/network.py
      - src/lapbench/detection/scoring.py
      - src/lapbench/detection/settings.py
      - src/lapbench/detection/training.py
      - src/lapbench/detection/yolo.py
      - src/lapbench/detection/yolo_training.py
      - src/lapbench/nets/hardware.py
      - src/lapbench/nets/layouts.py
      - src/lapbench/nets/registry.py
      - src/lapbench/nets/videomae.py
      - src/lapbench/nets/weights.py
      - src/lapbench/study/catalog.py
      - src/lapbench/video/decord_reader.py
      - src/lapbench/video/frames.py
      - src/lapbench/video/recordings.py
      - src/lapbench/video/skipping.py
    outs:
      - models/detectors/${item.detector}/${item.holdout}.pt
      - results/instruments/${item.detector}/${item.holdout}/training.json

  score_boxes:
    matrix:
      detector: ${detectors}
      holdout: ${holdouts}
    cmd: python -m stages.score_boxes ${item.detector} ${item.holdout}
    params:
      - detect.iou
      - detect.imgsz
    deps:
      - work/data/boxed.json
      - models/detectors/${item.detector}/${item.holdout}.pt
      - work/holdout/${item.detector}/${item.holdout}/parts.json
      - work/holdout/${item.detector}/${item.holdout}/val.parquet
      - work/holdout/${item.detector}/${item.holdout}/test.parquet
      - stages/__init__.py
      - stages/score_boxes.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/boxes.py
      - src/lapbench/data/coco.py
      - src/lapbench/data/stills.py
      - src/lapbench/data/tables.py
      - src/lapbench/detection/card.py
      - src/lapbench/detection/compiled.py
      - src/lapbench/detection/detector.py
      - src/lapbench/detection/dino.py
      - src/lapbench/detection/export.py
      - src/lapbench/detection/layout.py
      - src/lapbench/detection/network.py
      - src/lapbench/detection/scoring.py
      - src/lapbench/detection/settings.py
      - src/lapbench/detection/yolo.py
      - src/lapbench/nets/hardware.py
      - src/lapbench/nets/layouts.py
      - src/lapbench/nets/registry.py
      - src/lapbench/nets/videomae.py
      - src/lapbench/nets/weights.py
      - src/lapbench/study/catalog.py
      - src/lapbench/video/decord_reader.py
      - src/lapbench/video/frames.py
      - src/lapbench/video/recordings.py
      - src/lapbench/video/skipping.py
    outs:
      - results/instruments/${item.detector}/${item.holdout}/detection.json

  detect:
    foreach: ${detectors}
    do:
      cmd: python -m stages.detect ${item}
      params:
        - detect
        - runs.min_frames
      deps:
        - work/data/boxed.json
        - models/detectors/${item}/operation.pt
        - work/holdout/${item}/operation/parts.json
        - stages/__init__.py
        - stages/detect.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/tables.py
        - src/lapbench/detection/card.py
        - src/lapbench/detection/compiled.py
        - src/lapbench/detection/detector.py
        - src/lapbench/detection/dino.py
        - src/lapbench/detection/export.py
        - src/lapbench/detection/layout.py
        - src/lapbench/detection/network.py
        - src/lapbench/detection/settings.py
        - src/lapbench/detection/yolo.py
        - src/lapbench/nets/hardware.py
        - src/lapbench/nets/layouts.py
        - src/lapbench/nets/registry.py
        - src/lapbench/nets/videomae.py
        - src/lapbench/nets/weights.py
        - src/lapbench/study/catalog.py
        - src/lapbench/video/decord_reader.py
        - src/lapbench/video/frames.py
        - src/lapbench/video/recordings.py
        - src/lapbench/video/skipping.py
      outs:
        - work/detections/${item}.parquet

  track:
    matrix:
      detector: ${detectors}
      tracker: ${trackers}
    cmd: python -m stages.track ${item.detector} ${item.tracker}
    params:
      - tracker.${item.tracker}
      - tuning.${item.tracker}
      - tracking
    deps:
      - work/data/boxed.json
      - work/data/boxes.parquet
      - work/holdout/${item.detector}/operation/parts.json
      - work/detections/${item.detector}.parquet
      - stages/__init__.py
      - stages/track.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/boxes.py
      - src/lapbench/data/tables.py
      - src/lapbench/nets/hardware.py
      - src/lapbench/nets/layouts.py
      - src/lapbench/nets/weights.py
      - src/lapbench/study/catalog.py
      - src/lapbench/tracking
      - src/lapbench/video/decord_reader.py
      - src/lapbench/video/frames.py
      - src/lapbench/video/glances.py
      - src/lapbench/video/recordings.py
      - src/lapbench/video/shaft.py
      - src/lapbench/video/skipping.py
      - src/lapbench/video/view.py
    outs:
      - work/tracks/${item.detector}/${item.tracker}.parquet
      - work/tracks/${item.detector}/${item.tracker}.json

  track_file:
    matrix:
      detector: ${detectors}
      name: ${track_files}
    cmd: python -m stages.track_file ${item.detector} ${item.name}
    deps:
      - submissions/${item.name}.csv
      - work/data/boxed.json
      - work/data/boxes.parquet
      - work/holdout/${item.detector}/operation/parts.json
      - stages/__init__.py
      - stages/track_file.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/boxes.py
      - src/lapbench/data/tables.py
      - src/lapbench/study/catalog.py
      - src/lapbench/video/decord_reader.py
      - src/lapbench/video/frames.py
      - src/lapbench/video/recordings.py
      - src/lapbench/video/skipping.py
    outs:
      - work/tracks/${item.detector}/files/${item.name}.parquet

  score_tracks:
    foreach: ${detectors}
    do:
      cmd: python -m stages.score_tracks ${item}
      params:
        - trackers
        - track_files
        - tracking
      deps:
        - work/data/boxes.parquet
        - work/holdout/${item}/operation/parts.json
        - work/detections/${item}.parquet
        - work/tracks/${item}
        - stages/__init__.py
        - stages/score_tracks.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/tables.py
        - src/lapbench/nets/hardware.py
        - src/lapbench/nets/layouts.py
        - src/lapbench/nets/weights.py
        - src/lapbench/tracking
        - src/lapbench/video/decord_reader.py
        - src/lapbench/video/frames.py
        - src/lapbench/video/glances.py
        - src/lapbench/video/recordings.py
        - src/lapbench/video/shaft.py
        - src/lapbench/video/skipping.py
        - src/lapbench/video/view.py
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
        - work/data/boxed.json
        - work/data/takeovers.parquet
        - work/best_tracks/${item}.parquet
        - stages/__init__.py
        - stages/apm.py
        - src/lapbench/__init__.py
        - src/lapbench/core
        - src/lapbench/data/boxes.py
        - src/lapbench/data/tables.py
        - src/lapbench/data/timeline.py
        - src/lapbench/motion/apm.py
        - src/lapbench/motion/corrected.py
        - src/lapbench/motion/filters.py
        - src/lapbench/motion/heatmap.py
        - src/lapbench/motion/pixel.py
        - src/lapbench/motion/scene.py
        - src/lapbench/motion/settings.py
        - src/lapbench/motion/smoothness.py
        - src/lapbench/motion/stabilise.py
        - src/lapbench/motion/trajectories.py
        - src/lapbench/study/catalog.py
        - src/lapbench/video/camera.py
        - src/lapbench/video/decord_reader.py
        - src/lapbench/video/frames.py
        - src/lapbench/video/glances.py
        - src/lapbench/video/recordings.py
        - src/lapbench/video/shaft.py
        - src/lapbench/video/skipping.py
        - src/lapbench/video/view.py
      outs:
        - results/instruments/${item}/apm.json
        - results/instruments/${item}/heat_maps.json

  apm_errors:
    matrix:
      phantom: ${phantoms}
      detector: ${detectors}
    cmd: python -m stages.apm_errors ${item.phantom} ${item.detector}
    params:
      - motion
    deps:
      - work/data/boxed.json
      - work/data/boxes.parquet
      - results/instruments/${item.detector}/apm.json
      - work/phantom/${item.phantom}/truth/instruments.csv
      - work/phantom/${item.phantom}/truth/camera.csv
      - stages/__init__.py
      - stages/apm_errors.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/boxes.py
      - src/lapbench/data/tables.py
      - src/lapbench/motion/apm.py
      - src/lapbench/motion/corrected.py
      - src/lapbench/motion/filters.py
      - src/lapbench/motion/pixel.py
      - src/lapbench/motion/scene.py
      - src/lapbench/motion/settings.py
      - src/lapbench/motion/smoothness.py
      - src/lapbench/motion/stabilise.py
      - src/lapbench/motion/trajectories.py
      - src/lapbench/phantom/camera.py
      - src/lapbench/phantom/curves.py
      - src/lapbench/phantom/true_motion.py
      - src/lapbench/study/catalog.py
      - src/lapbench/video/camera.py
      - src/lapbench/video/decord_reader.py
      - src/lapbench/video/frames.py
      - src/lapbench/video/glances.py
      - src/lapbench/video/recordings.py
      - src/lapbench/video/shaft.py
      - src/lapbench/video/skipping.py
      - src/lapbench/video/view.py
    outs:
      - results/instruments/${item.detector}/errors-${item.phantom}.json

  # Report

  report:
    cmd: python -m stages.report
    params:
      - scales
      - ablations
      - detectors
      - holdouts
      - phantoms
    deps:
      - results
      - stages/__init__.py
      - stages/report.py
      - src/lapbench/__init__.py
      - src/lapbench/core
      - src/lapbench/data/tables.py
      - src/lapbench/report/benchmark.py
      - src/lapbench/report/cohort.py
      - src/lapbench/report/difficulty.py
      - src/lapbench/report/figures.py
      - src/lapbench/report/glossary.py
      - src/lapbench/report/grade_figures.py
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
