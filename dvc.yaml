# The study's method, stage by stage. Each stage depends on its data, and on the fingerprint of the code that it runs.
stages:
  code:
    cmd: python -m stages.code
    deps: [src, stages, requirements.lock, params.yaml]
    outs: [work/code]

  inputs:
    cmd: python -m stages.inputs
    params: [backbone.weights, baselines, baseline, detectors, detector, tracker.unitrack.weights]
    deps: [work/code/inputs.json]
    outs: [work/inputs: {cache: false, persist: true}]

  # Data

  phantom:
    foreach: ${phantoms}
    do:
      cmd: python -m stages.phantom ${item}
      params: [phantom]
      deps:
        - work/code/phantom.json
      outs:
        - work/phantom/${item}

  download:
    foreach: ${downloads}
    do:
      cmd: python -m stages.download ${item}
      params:
        - download.${item}
      deps:
        - work/code/download.json
      outs:
        - work/download/${item}

  check:
    cmd: python -m stages.check
    params: [data, scales, grades, outcomes, inputs, activity, variables, split.group_by, split.lists, detectors, tools]
    deps:
      - ${data.folder}
      - work/inputs/data
      - work/code/check.json
    outs:
      - work/data/graded.json
      - work/data/boxed.json
      - work/data/cases.parquet
      - work/data/variables.parquet
      - work/data/takeovers.parquet
      - work/data/ratings.parquet
      - work/data/activity
      - work/data/phase_lengths.parquet
      - work/data/split_lists.parquet
      - work/data/boxes.parquet
      - results/study.json
      - splits/_recordings.json: {cache: false, persist: true}

  # Difficulty

  frames:
    cmd: python -m stages.frames
    params: [frames, status]
    deps:
      - work/data/graded.json
      - work/data/activity
      - work/code/frames.json
    outs:
      - work/frames
      - work/short_cases.json
      - work/scope_entries.json

  features:
    cmd: python -m stages.features
    params: [backbone, run.precision]
    deps:
      - work/frames
      - work/inputs/backbone
      - work/code/features.json
    outs:
      - work/features

  split:
    foreach: ${scales}
    do:
      cmd: python -m stages.split ${item}
      params: [split, outcomes]
      deps:
        - work/data/cases.parquet
        - work/data/ratings.parquet
        - work/short_cases.json
        - work/scope_entries.json
        - work/data/split_lists.parquet
        - work/code/split.json
      outs:
        - work/splits/${item}.parquet
        - work/splits/${item}.csv
        - work/splits/${item}-votes.parquet
        - work/splits/${item}-disagreements.csv
        - splits/${item}.json:
            cache: false
            persist: true

  train:
    foreach: ${scales}
    do:
      cmd: python -m stages.train ${item}
      params:
        - run.precision
        - model
        - sca_blocks.${item}
        - evidence.components
        - evidence.members
        - evidence.temperature_prior
        - transformer
        - train
        - seeds
      deps:
        - work/splits/${item}.parquet
        - work/frames
        - work/features
        - work/code/train.json
      outs:
        - models/difficulty/${item}/surgprod
        - work/predictions/${item}/surgprod

  baseline:
    matrix:
      scale: ${scales}
      name: ${baselines}
    cmd: python -m stages.baseline ${item.scale} ${item.name}
    params:
      - run.precision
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
      - work/inputs/baseline-${item.name}
      - work/code/baseline.json
    outs:
      - work/predictions/${item.scale}/baselines/${item.name}

  evidence:
    foreach: ${scales}
    do:
      cmd: python -m stages.evidence ${item}
      params: [evidence, seeds]
      deps:
        - work/splits/${item}.parquet
        - work/data/variables.parquet
        - work/features
        - work/code/evidence.json
      outs:
        - models/difficulty/${item}/evidence.pt
        - work/predictions/${item}/evidence

  controls:
    foreach: ${scales}
    do:
      cmd: python -m stages.controls ${item}
      params: [pooled]
      deps:
        - work/splits/${item}.parquet
        - work/features
        - work/code/controls.json
      outs:
        - work/predictions/${item}/controls

  regression:
    foreach: ${scales}
    do:
      cmd: python -m stages.regression ${item}
      params: [regression, outcomes]
      deps:
        - work/splits/${item}.parquet
        - work/data/variables.parquet
        - work/features
        - work/code/regression.json
      outs:
        - models/difficulty/${item}/regression
        - work/predictions/${item}/regression

  oracle:
    matrix:
      phantom: ${phantoms}
      scale: ${scales}
    cmd: python -m stages.oracle ${item.phantom} ${item.scale}
    params: [phantom.finding_onset_s]
    deps:
      - work/splits/${item.scale}.parquet
      - work/frames/about.json
      - work/scope_entries.json
      - work/phantom/${item.phantom}/truth/findings.csv
      - work/code/oracle.json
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
      - work/code/plugin.json
    outs:
      - work/predictions/${item.scale}/plugins/${item.name}

  submission:
    matrix:
      scale: ${scales}
      name: ${submissions}
    cmd: python -m stages.submission ${item.scale} ${item.name}
    params: [scales, frames.w_max]
    deps:
      - submissions/${item.name}.csv
      - work/splits
      - work/code/submission.json
    outs:
      - work/predictions/${item.scale}/files/${item.name}

  evaluate:
    foreach: ${scales}
    do:
      cmd: python -m stages.evaluate ${item}
      params: [model.variants, baselines, plugins, submissions, phantoms, outcomes, score]
      deps:
        - work/predictions/${item}
        - work/splits/${item}.parquet
        - work/data/ratings.parquet
        - work/short_cases.json
        - work/splits/${item}-votes.parquet
        - work/data/phase_lengths.parquet
        - work/code/evaluate.json
      outs:
        - results/difficulty/${item}.json

  attention:
    foreach: ${scales}
    do:
      cmd: python -m stages.attention ${item}
      params: [show_real_frames, run.precision]
      deps:
        - models/difficulty/${item}/surgprod
        - work/splits/${item}.parquet
        - work/frames
        - work/features
        - work/code/attention.json
      outs:
        - results/attention/${item}.json

  ablate:
    matrix:
      scale: ${scales}
      axis: ${ablations}
    cmd: python -m stages.ablate ${item.scale} ${item.axis}
    params:
      - run.precision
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
      - work/code/ablate.json
    outs:
      - results/ablations/${item.scale}-${item.axis}.json

  # Instruments

  holdout:
    matrix:
      detector: ${detectors}
      holdout: ${holdouts}
    cmd: python -m stages.holdout ${item.detector} ${item.holdout}
    params: [holdout]
    deps:
      - work/data/boxed.json
      - work/data/boxes.parquet
      - work/code/holdout.json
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
      - run.precision
      - detector.${item.detector}
      - tools
    deps:
      - work/data/boxed.json
      - work/holdout/${item.detector}/${item.holdout}/parts.json
      - work/holdout/${item.detector}/${item.holdout}/train.parquet
      - work/holdout/${item.detector}/${item.holdout}/val.parquet
      - work/inputs/detector-${item.detector}
      - work/code/detector.json
    outs:
      - models/detectors/${item.detector}/${item.holdout}.pt
      - results/instruments/${item.detector}/${item.holdout}/training.json

  score_boxes:
    matrix:
      detector: ${detectors}
      holdout: ${holdouts}
    cmd: python -m stages.score_boxes ${item.detector} ${item.holdout}
    params: [detect.iou, detect.imgsz, run.precision]
    deps:
      - work/data/boxed.json
      - models/detectors/${item.detector}/${item.holdout}.pt
      - work/holdout/${item.detector}/${item.holdout}/parts.json
      - work/holdout/${item.detector}/${item.holdout}/val.parquet
      - work/holdout/${item.detector}/${item.holdout}/test.parquet
      - work/code/score_boxes.json
    outs:
      - results/instruments/${item.detector}/${item.holdout}/detection.json

  detect:
    foreach: ${detectors}
    do:
      cmd: python -m stages.detect ${item}
      params: [detect, runs.min_frames, run.precision]
      deps:
        - work/data/boxed.json
        - work/data/boxes.parquet
        - models/detectors/${item}/operation.pt
        - work/holdout/${item}/operation/parts.json
        - work/code/detect.json
      outs:
        - work/detections/${item}.parquet

  tracking_truth:
    foreach: ${detectors}
    do:
      cmd: python -m stages.tracking_truth ${item}
      deps:
        - work/data/boxes.parquet
        - work/holdout/${item}/operation/parts.json
        - work/code/tracking_truth.json
      outs:
        - work/tracks/${item}/truth/boxes.parquet

  track:
    matrix:
      detector: ${detectors}
      tracker: ${trackers}
    cmd: python -m stages.track ${item.detector} ${item.tracker}
    params:
      - run.precision
      - tracker.${item.tracker}
      - tuning.${item.tracker}
      - tracking
    deps:
      - work/data/boxed.json
      - work/tracks/${item.detector}/truth/boxes.parquet
      - work/holdout/${item.detector}/operation/parts.json
      - work/detections/${item.detector}.parquet
      - work/inputs/tracker
      - plugins
      - work/code/track.json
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
      - work/code/track_file.json
    outs:
      - work/tracks/${item.detector}/files/${item.name}.parquet

  score_tracks:
    foreach: ${detectors}
    do:
      cmd: python -m stages.score_tracks ${item}
      params: [trackers, track_files, tracking, motion]
      deps:
        - work/holdout/${item}/operation/parts.json
        - work/detections/${item}.parquet
        - work/tracks/${item}
        - work/code/score_tracks.json
      outs:
        - results/instruments/${item}/tracking.json

  apm:
    foreach: ${detectors}
    do:
      cmd: python -m stages.apm ${item}
      params: [detect, follow, status, trackers, tracker, motion, run.precision]
      deps:
        - work/data/boxed.json
        - work/data/takeovers.parquet
        - models/detectors/${item}/operation.pt
        - work/detections/${item}.parquet
        - work/tracks/${item}
        - work/code/apm.json
      outs:
        - results/instruments/${item}/apm.json
        - results/instruments/${item}/heat_maps.json

  apm_errors:
    matrix:
      phantom: ${phantoms}
      detector: ${detectors}
    cmd: python -m stages.apm_errors ${item.phantom} ${item.detector}
    params: [phantom, follow, status, motion]
    deps:
      - work/data/boxed.json
      - work/data/boxes.parquet
      - results/instruments/${item.detector}/apm.json
      - work/code/apm_errors.json
    outs:
      - results/instruments/${item.detector}/errors-${item.phantom}.json

  # Report

  report:
    cmd: python -m stages.report
    params: [scales, ablations, detectors, holdouts, phantoms, trust]
    deps:
      - results
      - models
      - work/data
      - work/code/report.json
    outs:
      - reports/index.html
      - reports/tables
      - reports/figures
      - reports/methods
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
