# Both papers' settings, for your own data and a GPU.
phantoms: []
baselines: [videomae_s, endovit]
detectors: [yolo11m]
holdouts: [operation, frame]
data: {folder: "remote://data"}
backbone: {name: moco_v2}
model: {variants: [g, gl, gl_sca]}
transformer: {layers: 4, heads: 4, width: 128, bottleneck: after, shared: false}
train:
  end_to_end: true
  epochs: 30
  windows_per_case: 18
  batch: 8
  lr: 1.0e-5
  lr_drops: [10, 20]
  components: null
  patient_shift: 0
  select_on_es_tau: 0.7
holdout: {val: 0.15, test: 0.15}
detector:
  yolo11m:
    weights: https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11m.pt
    imgsz: 640
    epochs: 500
    min_steps: 200
    patience: 100
    batch: 16
    optimizer: SGD  # What `auto` meant for a long training in Ultralytics 8.3. It now means another.
    lr: 0.01
    warmup_epochs: 3
    images_per_step: 64
    scale: 0.5
    flipud: 0.0
    mosaic: 1.0
    seed: 0
