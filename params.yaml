# Every setting of a study. docs/params.md in the lapbench repository says more about each.

format: 1                     # of this study's files

# What runs. An empty list switches its stages off.
phantoms: [demo]              # simulated data sets
downloads: []                 # public data sets to fetch
scales: [parkland, sugrue, nassar]   # what to grade: names under grades or outcomes
ablations: [t, k, sca_blocks] # axes of SurgPrOD's ablation
baselines: []                 # GL-SCA on other backbones, such as [videomae_s, endovit]
plugins: []                   # other groups' classes, named under plugin
submissions: []               # other groups' predictions, in submissions/NAME.csv
detectors: [yolo11n]          # names under detector; analyze uses the first
holdouts: [operation]         # also frame, the paper's split, and folds such as fold_1_of_4
trackers: [ports, botsort, bytetrack, unitrack, one_per_class, left_to_right]
track_files: []               # other groups' tracks, in submissions/NAME.csv

show_real_frames: false       # true puts pictures of real operations into the report

run:                          # Of these, stages track only the precision.
  device: auto                # auto, cpu, cuda, cuda:N or mps
  precision: auto             # auto, fp32, bf16, or int8 for detection on the CPU
  workers: null               # cores to use on this machine; null: all
  engine: local               # local or ray
  cpus_per_task: 1            # threads for each task
  gpus_per_task: 1            # of tasks that run a network; 0.25 lets four share a GPU

data:
  folder: work/phantom/demo   # remote://data for your own, set by `lapbench init --data`
  format: lapbench            # of the boxes: lapbench finds it out; docs/formats.md lists the others
  stills_fps: 25              # the frame rate that numbers such as v02_000400.jpg count in
  terms: not stated           # the data's terms of use, which detectors carry with them
  sources: {}                 # several data sets in the folder, each with its format, site and labels: docs/formats.md
  tips:                       # of points from DeepLabCut
    min_likelihood: 0.6       # a point below this is out of view; higher leaves out more
    box_share: 0.1            # the side of the box drawn around it, as a share of the frame's shorter side

phantom:
  seed: 0                     # another gives other operations
  cases: 100                  # operations to simulate
  fps: 1                      # frames a second of the cases without boxes
  tracked_cases: 12           # these are filmed at tracked_fps, and have boxes
  tracked_fps: 10             # frames a second; higher shows quicker motion, and is slower
  duration_s: [92, 100]       # least and most
  finding_onset_s: [4, 50]    # earliest and latest time at which a finding shows
  finding_in_view_s: null     # null: to the end
  width: 320                  # pixels
  height: 240                 # pixels

# Difficulty

grades:                       # the valid grades of each scale
  parkland: [1, 2, 3, 4, 5]
  sugrue: [1, 2, 3, 4, 5, 6]
  nassar: [1, 2, 3, 4]

outcomes: {}                  # scales that nobody rates, such as conversion: {kind: yes_no, column: converted}
inputs: auto                  # frames, activity or both; auto: frames if there is footage, or else activity

activity:
  source: null                # people or model: who made the signals, if the tables do not say
  signals: null               # the columns to use; null: all

seeds: [0]                    # each model is trained once with each
variables: []                 # preoperative columns of cases.csv, for the evidence model

split:
  seed: 0                     # another splits afresh
  val: 0.16                   # share of the cases
  test: 0.31                  # share of the cases
  min_cases: 5                # a grade with fewer is dropped
  repeats: 0                  # of cross-validation, beside the single split
  folds: 5                    # in each repeat
  group_by: null              # a column of cases.csv, such as surgeon or hospital
  lists: null                 # your own split: a table, or a folder of lists, within the data folder
  ties: even                  # of two middle grades: even favours neither; or lower, higher
  shuffle_grades: false       # true is a control, which must score at chance

frames:
  reader: pyav                # pyav or decord
  fps: 1                      # frames taken per second; higher sees briefer findings, and is slower
  size: 128                   # pixels per side; higher is slower
  window_s: 5                 # the phantom's "minute"; 60 for real operations
  w_max: 18                   # the last window
  entry_within_s: 1800        # windows count from the scope's entry, if it is seen by then; 0: from the first frame

backbone:
  name: resnet18.a1_in1k      # moco_v2, endovit, videomae_s, surgenet_xl, dinov2_s or any timm name
  weights: null               # null: the published ones; or hf:OWNER/REPO/FILE, a web address or a path
  grid: 2                     # tokens per side
  batch: 32                   # frames encoded at once; fewer make `watch` answer sooner, more suit a GPU

model:
  variants: [g, gl, matched, gl_sca]   # matched has the evidence model's means; all are held against the last
  t: 8                        # frames in a snapshot
  k: 2                        # local snapshots

sca_blocks:                   # blocks of attention across snapshots, for each scale
  parkland: 1
  sugrue: 1
  nassar: 2

transformer:
  layers: 1                   # more is slower, and needs more cases
  heads: 2                    # of attention; they must divide the width
  width: 32                   # channels after the bottleneck
  bottleneck: before          # before or after the transformer
  shared: true                # one transformer for all snapshots
  dropout: 0.0                # chance; higher regularises more
  fusion: logits              # average the snapshots' logits or probabilities

train:
  end_to_end: false           # true trains the backbone too, with RandAugment
  epochs: 10                  # passes over the training cases
  windows_per_case: 6         # examples drawn from each case in an epoch
  batch: 16                   # examples in a step
  lr: 0.004                   # AdamW's rate
  weight_decay: 0.05          # higher keeps weights smaller
  lr_drops: [8]               # the rate drops after these epochs
  lr_drop: 0.1                # to this share of itself
  select_on_es_tau: null      # null: keep the epoch with the best validation log loss; a number: meanES at that τ
  components: 16              # principal components of the frozen tokens to keep; null: all channels
  patient_shift: 1.5          # augments frozen tokens by this much of the difference between two patients

evidence:
  components: 96              # principal components of the frozen tokens to keep
  width: 16                   # hidden channels
  cues: 8                     # signs of severity that it looks for in each frame
  average_frames: 3           # the length of the cues' moving average
  members: 4                  # models that are averaged; more is steadier and slower
  steps: 150                  # of training
  batch: 16                   # cases in a step
  lr: 0.02                    # learning rate
  penalty: 0.02               # higher keeps weights smaller
  patient_shift: 1.0          # as under train
  head_lr_factor: 4           # the head learns this much faster than the layers below
  temperature_prior: 0.4      # deviation of the temperature's logarithm; higher trusts the validation cases more
  moments: 3                  # named with each answer, at most
  moments_apart_frames: 5     # nearer ones count as one
  weakest_moment: 0.3         # as a share of the strongest one's weight; higher names fewer

pooled:                       # the linear and max-pool controls choose among these on the validation cases
  components: [4, 16, 64]     # principal components to keep
  penalties: [1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001]   # higher keeps weights smaller

regression:                   # ridge and the Gaussian process, for activity and for numbers
  recent_windows: 2           # each signal's recent mean is over so many; more is steadier and slower to react
  penalties: [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]   # to choose from; higher keeps nearer the mean
  length_scales: [0.5, 1.0, 2.0, 4.0]   # to choose from, in mean distances between cases; higher is smoother
  coverage: 0.9               # share of cases that an estimate's range should hold; higher is wider

baseline:                     # tau null: score.tau
  videomae_s: {weights: null, tau: null}
  endovit: {weights: null, tau: 0.5}

plugin: {}                    # NAME: {source: MODULE:CLASS, options: {}}

score:
  tau: 0.7                    # the confidence above which meanES counts a hit; higher counts fewer
  tau_choices: [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]   # meanES is also given at the best of these on validation
  few_cases: 30               # with fewer test cases, the report warns

ablation:
  base: {t: 8, k: 2, sca_blocks: 1}   # the setting that each axis departs from
  values:                     # to try along each axis
    t: [2, 4, 8, 16]
    k: [1, 2, 3, 4]
    sca_blocks: [0, 1]

# Instruments

tools: [grasper, bipolar, hook, scissors, clipper, irrigator, specimen_bag]   # the kinds of instrument that a detector names

holdout:
  seed: 0                     # another divides the operations afresh
  val: 0.15                   # a share of the operations, `published`, or a list of cases, site:NAME and source:NAME
  test: 0.25                  # as val
  fps: 1                      # labelled frames used per second, for training and mAP

detector:
  yolo11n:
    weights: null             # null: from scratch
    imgsz: 192                # pixels along the longer side; more finds small tools, and is slower
    epochs: 16                # 0: use `weights` as they are
    min_steps: 200            # few frames are repeated until the training has this many steps
    patience: 100             # epochs with no gain after which the training stops
    batch: 16                 # frames in a step
    optimizer: AdamW          # or SGD
    lr: 0.003                 # null: Ultralytics chooses the optimiser, the rate and the two settings below
    warmup_epochs: 1          # higher raises the rate more slowly at the start
    images_per_step: null     # gradients are summed over this many; null: one batch
    scale: 0.3                # the largest random zoom, as a share
    flipud: 0.0               # chance of turning a frame upside down
    mosaic: 0.5               # chance of joining four frames
    seed: 0
  dinov2:
    backbone: dinov2_s        # or surgenet_xl
    backbone_weights: null    # null: the published ones
    weights: null             # a detector to fine-tune
    imgsz: 256                # pixels along the longer side; more finds small tools, and is slower
    epochs: 9                 # 0: use `weights` as they are
    min_steps: 200            # few frames are repeated until the training has this many steps
    batch: 8                  # frames in a step
    lr: 0.001                 # of the neck and heads
    backbone_lr: 0.0001       # of the backbone's last block
    tuned_blocks: 12          # the backbone's last blocks; the others stay frozen
    layer_decay: 0.85         # each block's rate over that of the block above; higher changes early blocks more
    weight_decay: 0.05        # AdamW's; higher keeps weights smaller
    warm_up: 0.05             # share of the steps over which the rate rises; higher starts more gently
    max_gradient: 10          # a longer gradient is cut to this norm
    average_over: 0.1         # share of the steps that the kept weights average over; higher is steadier, and lags
    mask_share: 0.25          # of each batch, where there are masks; higher favours masks over boxes
    gains: {box: 5, cls: 1, dfl: 1, mask: 4}   # weights of the loss: overlap, tool, box edges, mask
    augment:                  # higher changes pictures more, or more often
      scale: 0.35             # log of the largest zoom
      shift: 0.15             # share of the picture
      degrees: 20             # the largest turn
      flipud: 0.25            # chance
      colour: 0.3             # log of the usual change of gain, gamma and saturation
      shade: 0.3              # chance of dark edges
      smoke: 0.2              # chance
      blur: 0.2               # chance
      circle: 0.3             # chance of a black border
      least_in_view: 0.4      # a box with a smaller share of it left is dropped
    seed: 0

detect:
  fps: 25                     # frames that the detector sees per second, at most; higher is slower
  imgsz: null                 # null: the size the detector was trained at
  conf: 0.1                   # a box with a lower score is dropped
  iou: 0.5                    # of two boxes of one tool that overlap by more, the weaker goes

status:                       # when a picture shows nothing to measure; shares are of the view
  least_lit: 0.1              # of the frame; with less there is no signal
  tissue_redness: 0.05        # red's lead over green and blue, as a share of the brightest; higher finds less tissue
  least_tissue: 0.01          # with less, the scope is outside the body
  most_drapes: 0.3            # with more blue or green, the scope is outside the body
  trocar_wall: 0.6            # of the rim, that is pale and smooth; higher finds fewer trocars
  trocar_roundness: 0.5       # share of its enclosing circle that the opening fills; higher finds fewer trocars
  body_share: 0.1             # of the time; a recording that shows a body for less is of a box trainer
  vote_s: 0.5                 # pictures this near vote on the status; higher ignores longer glimpses
  glimpse_s: 4                # a shorter spell between two in the trocar is of the trocar too
  frozen_s: 1                 # a picture that stands still for this long is frozen
  frozen_change: 1.5          # grey levels; higher takes more noise for standing still

follow:                       # from frame to frame, between detections; px are of a picture 240 lines high
  fps: 30                     # at most; higher keeps quicker motion, and is slower
  max_step_s: 0.26            # pixels are not compared across a longer step
  coast_s: 2.1                # an instrument that is not detected is followed on for this long
  box_score: 0.2              # a box with no mask is followed from this score up; higher follows fewer
  unmasked_score: 0.45        # mean score at which boxes are believed against the mask; higher drops more
  name_score: 0.15            # mean score that names an instrument of the mask; higher leaves more `unknown`
  name_score_by_tool: {grasper: 0.03}   # public labels leave graspers out, so they score low
  least_unnamed_s: 1          # a mask with no good box must last this long; higher drops more
  barless_tools: [specimen_bag]   # these have no shaft, and are followed by their boxes
  anchor_s: 0.4               # a tip's place averages its sightings over this long; higher is steadier, and drifts more
  stray_px: 10                # steps that miss the next sighting by more are not believed
  sighting_sd_px: 10          # error of the way between two sightings; lower corrects doubtful steps more
  leaving_s: 0.25             # lost on its way out, this near the rim, a tip goes on as it went; higher guesses more
  least_explained: 0.2        # share of a box's motion that its pixels must explain, or the box's centre is used
  shaft:
    least_area_px: 80         # a smaller region of the mask is no instrument
    gap_px: 12                # narrower gaps, as between open jaws, do not part a region; higher joins neighbours
    head_widths: 1.5          # the working end is this many shaft widths long; higher measures fewer shafts
    least_shaft_widths: 0.4   # this much shaft must show behind it; higher measures fewer, more surely
    least_taper: 0.5          # width at the tip over width in view; a bar that narrows more is no shaft
    waist: 0.6                # a bar across the view that narrows to this share is two instruments
  align:
    points: 200               # on each instrument; more is steadier and slower
    reach_px: 100             # they lie this near the tip
    focus_px: 80              # and half as densely this far from it; lower suits a shaft that is nearer the camera than its tip
    inset_px: 1               # the edge of a mask reaches this far into it
    edge_weight: 0.1          # of a point at that edge, against one inside; higher takes in more tissue
    iterations: 10            # of each alignment; more is more exact and slower
    outlier_factor: 10        # a point with this many times the usual squared error counts half; higher drops fewer
    search_px: 12             # about the last step; higher finds sharper starts, and is slower
    zoom_sd: 0.03             # usual change of size in a frame; higher follows it more freely, and slides along a shaft
    turn_sd: 0.02             # usual turn in a frame, in radians
    least_match: 0.2          # share of contrast that must match; higher gives up sooner
  echo:                       # two tracklets that move as one are one instrument
    near_px: 60               # the tip of one is this near the other; 0 merges none
    most_apart: 0.8           # their steps differ by at most this share of their length; higher merges more
    most_turn_deg: 45         # shafts that differ by more must agree twice as well,
    least_travel_px: 12       # and over this far
  camera:
    cell_px: 28               # one point of tissue in each; higher is faster and noisier
    renew_s: 0.3              # the points are picked again this often
    max_gap_s: 2              # the camera's motion is unknown across a longer step
    bridge_s: 0.25            # unknown for no longer, it is filled in from its neighbours; higher guesses more
    fewest_points: 8          # with fewer it is unknown
    least_agreeing: 0.25      # share of the points that must move as one; higher leaves more unknown

runs:
  min_frames: 5               # stills are tracked only in runs of this many; null: as one sequence

tracking:
  rates: [25]                 # trackers are compared on the detections thinned to each of these frame rates
  match_within_class: false   # true: a box matches only a true box of its own tool, as in CholecTrack20
  tuning_frames: 3000         # of each validation case; more is slower and steadier
  fewest_operations: 8        # with fewer, each operation's scores are listed in place of an interval
  draws: 1000                 # resamples of the operations behind an interval; more is steadier

tracker:
  ports:
    counts: {grasper: 3, bipolar: 1, hook: 1, scissors: 1, clipper: 1, irrigator: 1, specimen_bag: 1}   # at most
    other_count: 2            # of a tool not named above
    min_score: 0.25           # of a box and its neighbours in time together
    vote_s: 0.5               # neighbours this near vote on a box's tool
    min_s: 0.15               # a box that lasts less is dropped
    view_gap_s: 0.7           # unseen for longer: it left the view
    body_gap_s: 30            # unseen for longer, or its port used by another: it left the body
    same_box_iou: 0.55        # an unsure box that overlaps a better one by more is merged into it
    unsure_score: 0.7         # a box is unsure below this score; higher merges more
    link_iou: 0.25            # boxes of neighbouring frames are linked above this overlap; higher links fewer
    missed_s: 0.3             # links bridge this much time; higher trusts overlap across longer steps
    together_share: 0.05      # one more tool of a kind is believed once in view with the others for this share,
    together_s: 20            # or for this long; higher believes in fewer
    second_port_gain: 0.25    # or once a second port adds this much log likelihood to each frame
    shaft_error_deg: 20       # of a shaft's direction, with the camera's roll; higher trusts directions less
    shaft_wrong_share: 0.1    # of directions that are simply wrong; higher makes each count less
    shaft_s: 0.3              # the shafts seen in this time count as one observation; higher favours continuity
    geometry_s: 2.0           # the same, where only the box's place and shape give the direction
    same_port_deg: 45         # tools whose ports lie within this angle may replace one another
    join_deg: 20              # an unnamed shaft must point this near a tool's port to take its name; higher joins more
    stay_bonus: 1.0           # log odds for a tool that was in view a moment ago; higher switches less
    jump_share: 0.0001        # of boxes that jump anywhere; higher trusts continuity less
    hypotheses: 16            # assignments kept in the search; more is slower and surer
  botsort:
    buffer_s: 1               # a lost track is kept this long; higher bridges longer gaps
    high_score: 0.5           # a box from this score up may start a track; higher starts fewer
    low_score: 0.1            # a weaker box, down to this score, may only continue one
    match_limit: 0.8          # the largest 1 − IoU of a match; higher links boxes that moved further
    camera: ecc               # how the camera's motion is made up for: ecc, sof or null
  bytetrack: {buffer_s: 1, high_score: 0.45, low_score: 0.1, match_limit: 0.8}   # as for botsort
  unitrack:
    buffer_s: 1               # a lost track is kept this long
    high_score: 0.5           # a box with a lower score is dropped
    match_limit: 0.7          # the largest cost of a match by appearance; higher links boxes that look less alike
    motion: true              # false drops the Kalman term and gate, which suits 1 fps
    weights: hf:timm/resnet18.a1_in1k/model.safetensors
    side: 160                 # frames are shrunk to this many pixels before encoding
    motion_weight: 0.02       # the share of the Kalman distance in the cost; the rest is appearance
    gate: 9.4877              # the largest squared Mahalanobis distance of a match; higher allows longer jumps
    active_limit: 0.5         # the largest 1 − IoU at which a track that appearance left over still matches
    tentative_limit: 0.7      # the same, for a track that has one box so far
    duplicate_iou: 0.85       # of a lost and an active track that overlap by more, the younger goes
  one_per_class: {high_score: 0.3}   # a box with a lower score is dropped
  left_to_right: {high_score: 0.3, counts: {grasper: 2}}   # slots; other tools have one

tuning:                       # values to try on the validation cases, such as botsort: {buffer_s: [1, 10]}
  ports: {}
  botsort: {}
  bytetrack: {}
  unitrack: {}
  one_per_class: {}
  left_to_right: {}

motion:
  window_s: 0.5               # Savitzky-Golay; never fewer than order + 2 samples
  order: 3                    # of its polynomial; higher smooths less
  gap_s: 0.25                 # a longer hole in the frames looked at breaks a track
  tool_changes:
    swap_s: 2                 # a real change leaves the view without a working tool for this long
    price_s: 2.5              # after such a pause, a new tool must show for longer than this; higher counts fewer
    sudden_price_s: 5.5       # the same, with no pause. A spell between two of another tool pays twice
  corrected:
    max_hz: 7                 # quicker motion is taken for noise; 5 Hz keeps over 94% of its size
    idle_speed: 0.03          # in diameters of the view per second
    min_movement_s: 0.3       # a shorter spell of motion is not counted as a movement
    bridge_s: 0.45            # a box that is missing for no longer is filled in; higher cuts more corners
    unseen_s: 5               # lost in mid-view for no longer, an instrument is taken to have stayed
    rim: 0.06                 # diameters; a tip lost this near the edge may have left the view
    min_coverage: 0.5         # with less of the time in view measured, all figures are withheld
    min_total_coverage: 0.75  # with less, those that add up over time are withheld
    shaft_mm: 5               # the width of a shaft
    shaft_mm_by_tool: {}      # such as {clipper: 10}
    several_widths: [clipper, specimen_bag, unknown]   # no millimetres for these, unless given above
    width_s: 2                # a shaft's width is the median of those this near; higher is steadier, and misses depth
    view_angle_deg: 70        # the endoscope's, for depth
    holding_tools: [grasper, specimen_bag]   # these do not count in tool changes
    errors:                   # shown as ±: four in five videos of benchmarks/known_paths.py had a smaller relative error
      masks: {total_path: 0.07, path_length: 0.07, velocity: 0.07, acceleration: 0.06, jerk: 0.2, total_path_mm: 0.21, path_length_mm: 0.21}
      boxes: {total_path: 0.21, path_length: 0.21, velocity: 0.18, acceleration: 0.15, jerk: 0.27}

trust:                        # a case that fails one of these is marked, and counts in no rank or correlation
  min_counted_s: 10           # of video; higher marks longer cases
  min_measured_share: 0.6     # of the instruments' time in view; higher marks more cases
  max_doubtful_share: 0.5     # of that time, in weak or brief appearances; higher marks fewer cases

review:                       # what `lapbench review` shows as doubtful, and how it spreads marks
  low_score: 0.3              # an appearance with a lower mean score is weak; higher doubts more
  brief_s: 1                  # a shorter appearance is brief, and a gap of half this is shown; higher doubts more
  gap_s: 2                    # unseen for longer, an instrument has left the view; higher takes more for gaps
  leap_speed: 2               # picture widths per second; higher doubts fewer leaps
  double_apart: 0.04          # picture widths; tips that stay nearer may be one instrument; higher doubts more
  spread_s: 2                 # a mark is followed this far before and after; higher gives more labels, and more drift
