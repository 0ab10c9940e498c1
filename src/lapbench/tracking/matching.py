"""The compiled loops that find points of one picture in another. They hold no lock on the interpreter.

Pictures are (height, width, 3) uint8, and points are complex numbers x + iy.
"""

import numpy as np

from lapbench.core.jit import compiled

# In grey levels over three colours: the most that one point adds to the cost of a shift, what it adds if it is taken
# for tissue, and what it adds if the shift takes it out of the view.
MOST_DIFFERENCE = 150
TISSUE_PRICE = 36
UNSEEN_PRICE = 30
# Along a plain shaft many shifts fit alike. So each pixel further from the guess raises the cost by this share.
DISTANCE_PRICE = 0.01
# A fit ends once a round moves the tip by less.
SETTLED_PX = 0.03
# Neighbouring points share their errors, so about this many count as one observation against the priors.
ALIKE_POINTS = 20
# How far the brightness usually changes in a frame: as a share, and in grey levels, which smoke adds.
GAIN_SD = 0.05
HAZE_SD = 5.0
UNKNOWNS = 6


@compiled
def _colour(image: np.ndarray, point: complex) -> tuple[float, float, float]:
    """Interpolated. Beyond the picture's edge it is that of the edge."""
    x = min(max(point.real, 0.0), image.shape[1] - 1.001)
    y = min(max(point.imag, 0.0), image.shape[0] - 1.001)
    column = int(x)
    row = int(y)
    right = x - column
    down = y - row
    a = (1 - right) * (1 - down)
    b = right * (1 - down)
    c = (1 - right) * down
    d = right * down
    upper = image[row]
    lower = image[row + 1]
    return (
        a * upper[column, 0] + b * upper[column + 1, 0] + c * lower[column, 0] + d * lower[column + 1, 0],
        a * upper[column, 1] + b * upper[column + 1, 1] + c * lower[column, 1] + d * lower[column + 1, 1],
        a * upper[column, 2] + b * upper[column + 1, 2] + c * lower[column, 2] + d * lower[column + 1, 2],
    )


@compiled
def shows(lit: np.ndarray, point: complex) -> bool:
    """Whether a (height, width) mask is set at a point."""
    column = int(point.real + 0.5)
    row = int(point.imag + 0.5)
    return 0 < row < lit.shape[0] and 0 < column < lit.shape[1] and lit[row, column] > 0


@compiled
def weigh_points(
    image: np.ndarray, region: np.ndarray, inner: np.ndarray, tip: complex, edge_weight: float, focus_px: float
) -> tuple[np.ndarray, np.ndarray]:
    """Every other pixel of the mask `region`, and its weight: its slope, less away from the tip and outside `inner`."""
    points = np.empty(region.size // 2, np.complex128)
    weights = np.empty(len(points))
    count = 0
    for y in range(1, region.shape[0] - 1):
        for x in range(1 + y % 2, region.shape[1] - 1, 2):
            if region[y, x]:
                slope = 1e-3
                for channel in range(3):
                    across = np.float64(image[y, x + 1, channel]) - image[y, x - 1, channel]
                    down = np.float64(image[y + 1, x, channel]) - image[y - 1, x, channel]
                    slope += np.sqrt(across * across + down * down)
                nearness = 1 / (1 + ((x - tip.real) ** 2 + (y - tip.imag) ** 2) / focus_px**2)
                points[count] = complex(x, y)
                weights[count] = slope * nearness * (1.0 if inner[y, x] else edge_weight)
                count += 1
    return points[:count], weights[:count]


@compiled
def search(
    before: np.ndarray,
    after: np.ndarray,
    lit: np.ndarray,
    points: np.ndarray,
    as_tissue: np.ndarray,
    guess: complex,
    offsets: np.ndarray,
) -> complex:
    """The shift of (n,) points with the least difference in colour, in pictures of half the size of `lit`.

    It is `guess` plus twice one of the (m, 2) whole `offsets`, of which the likeliest come first. `as_tissue` is where
    each point would go if it were tissue, or empty. A point that fits there cannot count for much against any shift.
    """
    count = len(points)
    places = np.empty((count, 2), np.int64)
    colours = np.empty((count, 3), np.int64)
    limits = np.full(count, MOST_DIFFERENCE)
    for at in range(count):
        x = min(int(points[at].real / 2), before.shape[1] - 1)
        y = min(int(points[at].imag / 2), before.shape[0] - 1)
        places[at, 0] = x + round(guess.real / 2)
        places[at, 1] = y + round(guess.imag / 2)
        for channel in range(3):
            colours[at, channel] = before[y, x, channel]
        if len(as_tissue):
            red, green, blue = _colour(after, complex(x, y) + (as_tissue[at] - points[at]) / 2)
            difference = abs(red - colours[at, 0]) + abs(green - colours[at, 1]) + abs(blue - colours[at, 2])
            limits[at] = min(int(difference), MOST_DIFFERENCE) + TISSUE_PRICE
    least = np.inf
    best = 0
    for tried in range(len(offsets)):
        across = offsets[tried, 0]
        down = offsets[tried, 1]
        factor = 1 + DISTANCE_PRICE * np.sqrt(across * across + down * down)
        enough = least / factor
        cost = 0
        for at in range(count):
            x = places[at, 0] + across
            y = places[at, 1] + down
            if 0 <= x < after.shape[1] and 0 <= y < after.shape[0] and lit[2 * y, 2 * x]:
                difference = abs(after[y, x, 0] - colours[at, 0]) + abs(after[y, x, 1] - colours[at, 1])
                cost += min(difference + abs(after[y, x, 2] - colours[at, 2]), limits[at])
            else:
                cost += UNSEEN_PRICE
            if cost >= enough:
                break
        if cost < enough:
            least = cost * factor
            best = tried
    return 2 * complex(round(guess.real / 2) + offsets[best, 0], round(guess.imag / 2) + offsets[best, 1])


@compiled
def solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """For a small positive definite system, by elimination. Both arguments are overwritten."""
    size = len(vector)
    for pivot in range(size):
        for row in range(size):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                vector[row] -= factor * vector[pivot]
                for column in range(pivot, size):
                    matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size):
        vector[row] /= matrix[row, row]
    return vector


@compiled
def _jacobian(
    before: np.ndarray, after: np.ndarray, points: np.ndarray, old: np.ndarray, tip: complex, shift: complex
) -> np.ndarray:
    """(n, 3, UNKNOWNS): how each colour's misfit changes with the step, the size, the angle, the gain and the haze."""
    jacobian = np.empty((len(points), 3, UNKNOWNS))
    for at in range(len(points)):
        point = points[at]
        offset = point - tip
        moved = point + shift
        right, left = _colour(before, point + 1), _colour(before, point - 1)
        below, above = _colour(before, point + 1j), _colour(before, point - 1j)
        new_right, new_left = _colour(after, moved + 1), _colour(after, moved - 1)
        new_below, new_above = _colour(after, moved + 1j), _colour(after, moved - 1j)
        for channel in range(3):
            across = (right[channel] - left[channel] + new_right[channel] - new_left[channel]) / 4
            down = (below[channel] - above[channel] + new_below[channel] - new_above[channel]) / 4
            jacobian[at, channel, 0] = across
            jacobian[at, channel, 1] = down
            jacobian[at, channel, 2] = across * offset.real + down * offset.imag
            jacobian[at, channel, 3] = down * offset.real - across * offset.imag
            jacobian[at, channel, 4] = -old[at, channel]
            jacobian[at, channel, 5] = -1
    return jacobian


@compiled
def _misfits(
    after: np.ndarray, points: np.ndarray, old: np.ndarray, tip: complex, shift: complex, found: np.ndarray
) -> np.ndarray:
    """(n, 3): the new colours less the old, under the `found` values of the unknowns."""
    misfits = np.empty((len(points), 3))
    turn = complex(1 + found[2], found[3])
    new_tip = tip + shift + complex(found[0], found[1])
    for at in range(len(points)):
        seen = _colour(after, new_tip + turn * (points[at] - tip))
        for channel in range(3):
            misfits[at, channel] = seen[channel] - old[at, channel] * (1 + found[4]) - found[5]
    return misfits


@compiled
def refine(
    before: np.ndarray,
    after: np.ndarray,
    points: np.ndarray,
    as_tissue: np.ndarray,
    tip: complex,
    shift: complex,
    step_sd: float,
    zoom_sd: float,
    turn_sd: float,
    outlier_factor: float,
    iterations: int,
) -> tuple[complex, complex, float]:
    """Robust Gauss-Newton from `shift`: the turn about the tip, the tip's step, and the share of contrast that matches.

    No mask is exact, and tissue among the points would hold the instrument back. So a point counts for less, the better
    it fits at `as_tissue`, which is as in `search`.
    """
    count = len(points)
    old = np.empty((count, 3))
    tissue_squares = np.full(count, 1e12)
    for at in range(count):
        old[at, 0], old[at, 1], old[at, 2] = _colour(before, points[at])
        if len(as_tissue):
            red, green, blue = _colour(after, as_tissue[at])
            tissue_squares[at] = (red - old[at, 0]) ** 2 + (green - old[at, 1]) ** 2 + (blue - old[at, 2]) ** 2
    jacobian = _jacobian(before, after, points, old, tip, shift)
    deviations = (step_sd, step_sd, zoom_sd, turn_sd, GAIN_SD, HAZE_SD)
    found = np.zeros(UNKNOWNS)
    squares = np.empty(count)
    misfits = _misfits(after, points, old, tip, shift, found)
    for _ in range(iterations):
        for at in range(count):
            squares[at] = misfits[at, 0] ** 2 + misfits[at, 1] ** 2 + misfits[at, 2] ** 2
        spread = np.median(squares) + 3
        normal = np.zeros((UNKNOWNS, UNKNOWNS))
        slope = np.zeros(UNKNOWNS)
        for at in range(count):
            like_tissue = ((squares[at] + 3 * spread) / (tissue_squares[at] + 3 * spread)) ** 4
            weight = 1 / ((1 + like_tissue) * (1 + squares[at] / (outlier_factor * spread)))
            for channel in range(3):
                for row in range(UNKNOWNS):
                    weighted = weight * jacobian[at, channel, row]
                    slope[row] += weighted * misfits[at, channel]
                    for column in range(UNKNOWNS):
                        normal[row, column] += weighted * jacobian[at, channel, column]
        for row in range(UNKNOWNS):
            prior = spread * ALIKE_POINTS / 3 / deviations[row] ** 2
            normal[row, row] += prior
            slope[row] += prior * found[row]
        change = solve(normal, slope)
        found -= change
        misfits = _misfits(after, points, old, tip, shift, found)
        if abs(complex(change[0], change[1])) < SETTLED_PX:
            break
    contrast = np.abs(old - old.sum(0) / count).mean()
    if len(as_tissue):  # A plain instrument has little contrast but that with the tissue that it uncovers.
        contrast = max(contrast, np.sqrt(tissue_squares / 3).mean() / 2)
    misfit = np.minimum(np.abs(misfits).sum(1) / 3, np.sqrt(tissue_squares / 3) + TISSUE_PRICE / 3).mean()
    match = 1 - misfit / (contrast + 2)
    return complex(1 + found[2], found[3]), shift + complex(found[0], found[1]), match
