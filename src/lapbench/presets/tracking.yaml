# The trackers on the phantom at 25 and 1 frames a second, each tuned on the validation cases.
scales: []
phantom: {cases: 12, tracked_fps: 25}
tracking: {rates: [25, 1]}
tuning:
  botsort: {high_score: [0.25, 0.5], buffer_s: [3, 60], match_limit: [0.8, 0.99]}
  bytetrack: {high_score: [0.25, 0.5], buffer_s: [3, 60], match_limit: [0.8, 0.99]}
  unitrack: {buffer_s: [60], motion: [true, false]}
  one_per_class: {high_score: [0.25, 0.5]}
  left_to_right: {high_score: [0.25, 0.5]}
