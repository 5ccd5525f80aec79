"""Paints the textures beside this file, and models the bottle: python sim/textures/paint.py

Everything is drawn at random from one seed, so that no patch looks like another.
"""

import colorsys
from pathlib import Path

import cv2
import numpy as np

HERE = Path(__file__).parent
random = np.random.default_rng(0)
uniform, integers = random.uniform, random.integers
WORDS = [
    "ATLAS",
    "BIRDS",
    "OPTICS",
    "POEMS",
    "ROBOTS",
    "TIDES",
    "STARS",
    "BREAD",
    "MAPS",
    "CHESS",
    "FERNS",
    "ROME",
    "JAZZ",
    "SALT",
]


def colour(hue=(0, 1), saturation=(0.3, 0.75), value=(0.35, 0.9)):
    rgb = colorsys.hsv_to_rgb(uniform(*hue) % 1, uniform(*saturation), uniform(*value))
    return [255 * part for part in rgb]


def plain(height, width, rgb):
    return np.full((height, width, 3), rgb, np.uint8)


def mottled(picture, *layers):
    """Each layer is the height and the width of its blotches, and their strength."""
    height, width = picture.shape[:2]
    gain = np.ones((height, width))
    for down, across, strength in layers:
        noise = random.normal(0, strength, (height // down + 2, width // across + 2))
        gain += cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
    return (picture * gain[..., None]).clip(0, 255).astype(np.uint8)


def cornered(picture):
    """Darker towards the edges, where less of the scattered light arrives."""
    down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in picture.shape[:2])
    shade = np.outer(1 - 0.22 * np.exp(-down / 45), 1 - 0.22 * np.exp(-across / 45))
    return (picture * shade[..., None]).astype(np.uint8)


def wood(height, width, rgb):
    return mottled(plain(height, width, rgb), (2, 90, 0.035), (9, 220, 0.05), (60, 200, 0.03))


def courses(height, width, course, lengths, joint, gap, piece):
    """Planks or bricks, in rows."""
    picture = plain(height + course, width + 2 * lengths[1], joint)
    for y in range(0, height, course):
        x = integers(lengths[0])
        while x < width + lengths[1]:
            length = integers(*lengths)
            picture[y + gap : y + course, x + gap : x + length] = piece(course - gap, length - gap)
            x += length
    return picture[:height, lengths[0] : lengths[0] + width].copy()


def planks(height, width, course, lengths, value):
    def plank(*size):
        return wood(*size, colour((0.075, 0.09), (0.4, 0.52), value))

    return courses(height, width, course, lengths, (70, 48, 30), 1, plank)


def bricks():
    def brick(*size):
        return plain(*size, colour((0.02, 0.06), (0.4, 0.58), (0.52, 0.78)))

    wall = courses(780, 1260, 23, (48, 82), (200, 192, 180), 3, brick)
    return mottled(wall, (3, 3, 0.035), (14, 14, 0.04), (150, 150, 0.04))


def wallpaper():
    picture = plain(780, 1500, (226, 224, 205))
    for _ in range(300):
        at, heading = uniform((0, 0), (1500, 780)), uniform(0, 360)
        green = colour((0.2, 0.5), (0.2, 0.45), (0.45, 0.72))
        for leaf in range(integers(3, 8)):
            heading += uniform(-18, 18)
            end = at + 13 * np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading))])
            cv2.line(picture, at.astype(int), end.astype(int), green, 1, cv2.LINE_AA)
            side = heading + 55 * (-1) ** leaf
            middle = end + 9 * np.array([np.cos(np.radians(side)), np.sin(np.radians(side))])
            cv2.ellipse(picture, (middle, (19, 7), side), green, -1, cv2.LINE_AA)
            at = end
        if uniform() < 0.4:
            bloom = colour((-0.05, 0.12), (0.35, 0.6), (0.75, 0.9))
            cv2.circle(picture, at.astype(int), int(integers(4, 9)), bloom, -1, cv2.LINE_AA)
    return picture


def shapes(height, width, ground, count, size, **tones):
    picture = plain(height, width, ground)
    for _ in range(count):
        at, radius, paint = uniform((0, 0), (width, height)), uniform(*size), colour(**tones)
        if uniform() < 0.4:
            thickness = int(random.choice([-1, -1, 3]))
            cv2.circle(picture, at.astype(int), int(radius), paint, thickness, cv2.LINE_AA)
        else:
            corners = at + uniform(-1.4, 1.4, (integers(3, 5), 2)) * radius
            cv2.fillPoly(picture, [cv2.convexHull(corners.astype(np.int32))], paint, cv2.LINE_AA)
    return picture


def rug():
    picture = shapes(560, 800, (128, 44, 44), 420, (8, 30), hue=(0.55, 1.14), value=(0.3, 0.8))
    for inset, paint, thickness in ((12, (38, 48, 78), 30), (32, (214, 198, 165), 8)):
        cv2.rectangle(picture, (inset, inset), (800 - inset, 560 - inset), paint, thickness)
    return mottled(picture, (2, 2, 0.05), (70, 70, 0.04))


def write(picture, text, at, scale, paint, thickness=1):
    cv2.putText(picture, text, at, cv2.FONT_HERSHEY_DUPLEX, scale, paint, thickness, cv2.LINE_AA)


def books(rows, width, row=180):
    picture = plain(rows * row, width, (48, 36, 28))
    for bottom in range(row, rows * row + 1, row):
        x = 4
        while (x := x + 40 * (uniform() < 0.05)) < width - 36:
            thick, tall = integers(13, 32), integers(100, 160)
            spine = plain(thick, tall, colour(value=(0.3, 0.8)))
            ink = colour((0.1, 0.15), (0, 0.4), (0.85, 1))
            write(spine, random.choice(WORDS), (24, thick // 2 + 4), 0.42, ink)
            spine[:, tall - 14 : tall - integers(6, 12)] = ink
            spine = spine * np.sin(np.linspace(0.6, 2.5, thick))[:, None, None]
            picture[bottom - tall : bottom, x : x + thick] = np.rot90(spine)
            x += thick + 1
    return picture


def printed(height, width, ground, title):
    picture = plain(height, width, ground)
    write(picture, title, (14, 40), 1.1, (30, 30, 40), 2)
    picture[54 : height // 2, 14:-14] = shapes(height // 2 - 54, width - 28, colour(), 25, (8, 30))
    for y in range(height // 2 + 18, height - 8, 14):
        write(picture, " ".join(random.choice(WORDS, 8)).lower(), (14, y), 0.36, (50, 50, 55))
    picture[:, -14:] = ground
    return picture


def label():
    picture = plain(512, 768, (238, 186, 40))
    picture[190:460] = shapes(270, 768, (30, 110, 170), 90, (10, 36), value=(0.6, 1))
    picture[:72] = (200, 40, 36)
    for x, text in ((70, "LOOK"), (450, "ROUND")):
        cv2.ellipse(picture, ((x + 120, 310), (280, 110), 0), (250, 246, 235), -1, cv2.LINE_AA)
        write(picture, text, (x + 25, 330), 1.9, (170, 30, 30), 4)
    return mottled(picture, (12, 12, 0.025))


def bottle(sides=32):
    """100 x 60 x 170 mm, with its neck to one side. The origin is the middle of its foot."""
    rings = [(0, 0, 0, 0), (0, 44, 25, 0), (6, 50, 30, 0), (45, 50, 30, 0), (80, 44, 27, 0)]
    rings += [(105, 45, 27, 3), (122, 36, 23, 9), (136, 17, 15, 18), (145, 13, 13, 20)]
    rings += [(147, 17, 17, 20), (168, 17, 17, 20), (170, 15, 15, 20), (170, 0, 0, 20)]
    lines = []
    for z, half_x, half_y, shift in rings:
        for turn in np.linspace(0, 1, sides + 1):
            x, y = np.cos(2 * np.pi * turn) * half_x + shift, np.sin(2 * np.pi * turn) * half_y
            lines.append(f"v {x / 1000:.4f} {y / 1000:.4f} {z / 1000:.3f}")
            lines.append(f"vt {turn:.4f} {0.01 + z / 174:.3f}")
    for ring in range(len(rings) - 1):
        for a in range(ring * (sides + 1) + 1, (ring + 1) * (sides + 1)):
            quad = (a, a + 1, a + sides + 2, a + sides + 1)
            corners = {0: (quad[0], *quad[2:]), len(rings) - 2: quad[:3]}.get(ring, quad)
            lines.append("f " + " ".join(f"{corner}/{corner}" for corner in corners))
    return "\n".join(lines) + "\n"


def view(scene, left, top, width, height):
    picture = cv2.imread(str(HERE.parent / "scenes" / f"{scene}.jpg"))[..., ::-1]
    part = picture[top : top + height, left : left + width]
    return cv2.resize(part, None, fx=1.5, fy=1.5, interpolation=cv2.INTER_CUBIC)


TEXTURES = {
    "floor": cornered(planks(1050, 1250, 30, (180, 420), (0.62, 0.8))),
    "bricks": cornered(bricks()),
    "wallpaper": cornered(wallpaper()),
    "panels": cornered(np.rot90(planks(1260, 780, 42, (1500, 2400), (0.72, 0.9)))),
    "blank": cornered(plain(390, 750, (206, 214, 216))),
    "ceiling": cornered(mottled(plain(420, 500, (240, 238, 230)), (6, 6, 0.008), (50, 50, 0.01))),
    "oak": wood(256, 512, (176, 130, 84)),
    "walnut": wood(256, 512, (104, 70, 46)),
    "tabletop": planks(800, 1000, 100, (1500, 2400), (0.66, 0.78)),
    "cloth": mottled(plain(256, 256, (70, 104, 122)), (2, 2, 0.06), (40, 40, 0.03)),
    "cushion": shapes(192, 192, (226, 170, 60), 50, (6, 22), hue=(-0.05, 0.15)),
    "rug": rug(),
    "books": books(5, 500),
    "more_books": books(2, 600),
    "painting": mottled(shapes(360, 520, (232, 224, 205), 46, (18, 80)), (3, 5, 0.02)),
    "poster": printed(400, 280, (240, 232, 214), "JAZZ NIGHT"),
    "magazine": printed(340, 250, (244, 244, 240), "OPTICS"),
    "carton": printed(280, 220, (214, 96, 60), "BREAD"),
    "garden": view("forest", 330, 130, 380, 230),
    "street": view("courtyard", 560, 150, 300, 200),
    "bottle": label(),
}
for name, texture in TEXTURES.items():
    cv2.imwrite(str(HERE / f"{name}.jpg"), texture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 78])
(HERE.parent / "worlds" / "bottle.obj").write_text(bottle())
