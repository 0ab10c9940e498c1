# Every setting of a study. docs/params.md in the lapbench repository says more about each.

# What runs. An empty list switches its stages off.
phantoms: [demo]
downloads: []
scales: [parkland, sugrue, nassar]
ablations: [t, k, sca_blocks]
baselines: []                 # GL-SCA on other backbones, such as [videomae_s, endovit]
plugins: []                   # other groups' classes, named under plugin
submissions: []               # other groups' predictions, in submissions/NAME.csv
detectors: [yolo11n]
trackers: [botsort, bytetrack, unitrack]

show_real_frames: false       # true puts pictures of real operations into the report

run:                          # No stage tracks this section.
  device: auto                # auto, cpu, cuda, cuda:N or mps
  precision: auto             # auto, fp32 or bf16
  workers: null               # null: every core

data:
  folder: work/phantom/demo   # remote://data for your own, set by `lapbench init --data`
  format: lapbench            # lapbench or m2cai16
  stills_fps: 25              # the frame rate that numbers such as v02_000400.jpg count in

phantom:
  seed: 0
  cases: 100
  fps: 1
  tracked_cases: 12           # these are filmed at tracked_fps, and have boxes
  tracked_fps: 10
  duration_s: [92, 100]
  finding_onset_s: [4, 50]
  finding_in_view_s: null     # null: to the end
  width: 320
  height: 240

# Difficulty

grades:
  parkland: [1, 2, 3, 4, 5]
  sugrue: [1, 2, 3, 4, 5, 6]
  nassar: [1, 2, 3, 4]

seeds: [0]                    # each model is trained once with each
variables: []                 # preoperative columns of cases.csv, for the evidence model

split:
  seed: 0
  val: 0.16
  test: 0.31
  min_cases: 5                # a grade with fewer is dropped
  repeats: 0                  # of cross-validation, beside the single split
  folds: 5
  group_by: null              # a column of cases.csv, such as surgeon or hospital
  shuffle_grades: false       # true is a control, which must score at chance

frames:
  reader: pyav                # pyav or decord
  fps: 1
  size: 128
  window_s: 5                 # the phantom's "minute"; 60 for real operations
  w_max: 18

backbone:
  name: resnet18.a1_in1k      # moco_v2, endovit, videomae_s, surgenet_xl, dinov2_s or any timm name
  weights: null               # null: the published ones; or hf:OWNER/REPO/FILE, a web address or a path
  grid: 2                     # tokens per side

model:
  variants: [g, gl, gl_sca]   # the last is the one that all methods are held against
  t: 8                        # frames in a snapshot
  k: 2                        # local snapshots

sca_blocks:
  parkland: 1
  sugrue: 1
  nassar: 2

transformer:
  layers: 1
  heads: 2
  width: 32
  bottleneck: before          # before or after the transformer
  shared: true                # one transformer for all snapshots
  dropout: 0.1
  fusion: logits              # average the snapshots' logits or probabilities

train:
  end_to_end: false           # true trains the backbone too, with RandAugment
  epochs: 10
  windows_per_case: 6         # examples drawn from each case in an epoch
  batch: 16
  lr: 0.002
  weight_decay: 0.05
  lr_drops: [8]               # ×0.1 after these epochs
  select_on_es_tau: null      # null: keep the epoch with the best validation log loss; a number: meanES at that τ
  components: 16              # principal components of the frozen tokens to keep; null: all channels
  patient_shift: 1.0          # augments frozen tokens by this much of the difference between two patients

evidence:
  components: 16
  width: 16
  cues: 3
  average_frames: [2, 8]      # the lengths of the moving averages
  members: 4
  steps: 150
  batch: 16
  lr: 0.02
  penalty: 0.005
  patient_shift: 1.0

baseline:                     # tau null: score.tau
  videomae_s: {weights: null, tau: null}
  endovit: {weights: null, tau: 0.5}

plugin: {}

score:
  tau: 0.7

ablation:
  base: {t: 8, k: 2, sca_blocks: 1}
  values:
    t: [2, 4, 8, 16]
    k: [1, 2, 3, 4]
    sca_blocks: [0, 1]

# Instruments

tools: [grasper, bipolar, hook, scissors, clipper, irrigator, specimen_bag]

holdout:
  seed: 0
  val: 0.15                   # a share of the operations, or a list of cases
  test: 0.25
  fps: 1                      # labelled frames used per second, for training and mAP

detector:
  yolo11n:
    weights: null             # null: from scratch
    imgsz: 192
    epochs: 20
    patience: 100
    batch: 16
    lr: 0.003                 # AdamW; null: Ultralytics' own choice of optimiser and rate
    scale: 0.3
    flipud: 0.0
    mosaic: 0.5
    seed: 0

detect:
  fps: 25                     # at most
  imgsz: null                 # null: the size the detector was trained at
  conf: 0.1
  iou: 0.7

runs:
  min_frames: 5               # stills are tracked only where this many follow one another

tracker:
  botsort: {buffer_s: 1, high_score: 0.5, low_score: 0.1, new_score: 0.6, match_limit: 0.8, camera: ecc}
  bytetrack: {buffer_s: 1, high_score: 0.45, low_score: 0.1, match_limit: 0.8}
  unitrack:
    buffer_s: 1
    high_score: 0.5
    match_limit: 0.7
    motion: true              # false drops the Kalman term and gate, which suits 1 fps
    weights: hf:timm/resnet18.a1_in1k/model.safetensors
    side: 256                 # frames are shrunk to this many pixels before encoding
  one_per_class: {high_score: 0.5}

motion:
  window_s: 0.5               # Savitzky-Golay; never fewer than order + 2 samples
  order: 3
  gap_s: 0.25                 # a longer hole in the frames looked at breaks a track
