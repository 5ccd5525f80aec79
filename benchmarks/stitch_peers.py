"""The peers of the task `stitch`. Each writes a whole sphere, as fine as the camera."""

import math
import multiprocessing
import os
import resource
import subprocess
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from look_around_ros.geometry import optical
from look_around_ros.geometry.neck import OPTICAL
from look_around_ros.rig.frame import Frame

HEIGHT, MOST_STITCHER_SECONDS = 1792, 20
FAILURES = (RuntimeError, cv2.error, subprocess.SubprocessError)


def opencv(frames: list[Frame], folder: Path, scale: float = 0.5) -> Path:
    """stitching_detailed.py's steps, told the lens, the stated angles and which views overlap.

    Features are found at `scale`: on `train` a half is as good as 1, and three times as quick. The
    ray adjuster and one gain a channel did best there too.
    """
    images = [cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR) for frame in frames]
    stated = [OPTICAL.T @ optical.attitude(*frame.pose) for frame in frames]
    matrix = np.float32(frames[0].lens.matrix(frames[0].size)).reshape(3, 3)
    # The adjusters have one focal length, so they get square pixels.
    squeeze = float(matrix[0, 0] / matrix[1, 1])
    square = [
        cv2.resize(image, None, None, scale, scale * squeeze, cv2.INTER_AREA) for image in images
    ]
    finder = cv2.SIFT_create(round(1500 * scale**1.5), contrastThreshold=0.01)
    features = [cv2.detail.computeImageFeatures2(finder, image) for image in square]
    for index, feature in enumerate(features):
        feature.img_idx = index
    points = [cv2.KeyPoint_convert(feature.getKeypoints()) for feature in features]
    axes = np.array([rotation[:, 2] for rotation in stated])
    near = np.uint8(axes @ axes.T > math.cos(math.radians(50)))
    has_features = np.uint8([len(each) >= 6 for each in points])  # Without any, the matcher fails.
    near *= np.outer(has_features, has_features)
    matcher = cv2.detail.BestOf2NearestMatcher(False, 0.3, 6, 6, 100.0)
    matches = matcher.apply2(features, near)
    for match in matches:  # The stated angles also rule out false matches.
        if match.confidence > 0:
            first, second = match.src_img_idx, match.dst_img_idx
            expected = matrix @ stated[second].T @ stated[first] @ np.linalg.inv(matrix)
            inliers = [m for m, ok in zip(match.matches, match.inliers_mask, strict=True) if ok]
            own = points[first][None, [m.queryIdx for m in inliers]] / scale
            other = points[second][None, [m.trainIdx for m in inliers]] / scale
            if np.median(abs(cv2.perspectiveTransform(own, expected) - other).max(2)) > 70:
                match.confidence = 0
    rotations, matrices = list(stated), [matrix] * len(frames)
    kept = [int(i) for i in np.ravel(biggest_component(matches, len(frames)))]
    cameras = []
    for index in kept:
        camera = cv2.detail.CameraParams()
        camera.focal, camera.R = scale * float(matrix[0, 0]), np.float32(stated[index])
        camera.ppy, camera.ppx = (np.array(square[0].shape[:2]) - 1) / 2
        camera.t = np.zeros((3, 1))
        cameras.append(camera)
    pairs = []
    for first, old_first in enumerate(kept):
        for second, old_second in enumerate(kept):
            pairs.append(matches[old_first * len(frames) + old_second])
            pairs[-1].src_img_idx, pairs[-1].dst_img_idx = first, second
    adjuster = cv2.detail.BundleAdjusterRay()
    adjuster.setConfThresh(0.5)
    adjuster.setTermCriteria((cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-6))
    is_adjusted, cameras = adjuster.apply([features[i] for i in kept], pairs, cameras)
    if is_adjusted:  # A view without matches stays at its stated angles.
        u, _, vt = np.linalg.svd(sum(stated[i] @ c.R.T for i, c in zip(kept, cameras, strict=True)))
        for index, camera in zip(kept, cameras, strict=True):
            rotations[index] = u @ vt @ camera.R
    return _compose(images, matrices, rotations, folder / "opencv.jpg")


def biggest_component(matches: list, count: int) -> list[int]:
    joined = np.reshape([m.confidence > 0.5 for m in matches], (count, count)) | np.eye(
        count, dtype=bool
    )
    return np.flatnonzero(max(np.linalg.matrix_power(joined, count), key=np.sum)).tolist()


def _compose(images: list, matrices: list, rotations: list, file: Path) -> Path:
    def warped(shrink: int) -> list[tuple]:
        """Corner, pixels and mask. A view across the seam at 180 degrees is split in two."""
        warper, parts = cv2.PyRotationWarper("spherical", HEIGHT / math.pi / shrink), []
        for image, matrix, rotation in zip(images, matrices, rotations, strict=True):
            small = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=3)
            camera = np.float32(np.diag([1 / shrink, 1 / shrink, 1]) @ matrix)
            camera[:2, 2] = (np.array(small.shape[1::-1]) - 1) / 2
            behind = (
                rotation[2, 2] < -0.5
            )  # It is warped in front and then moved, which is quicker.
            turned = np.float32(np.diag([-1, 1, -1]) @ rotation if behind else rotation)
            (left, top, _, _), x, y = warper.buildMaps(small.shape[1::-1], camera, turned)
            pixels = cv2.remap(small, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
            mask = cv2.remap(np.full(small.shape[:2], 255, np.uint8), x, y, cv2.INTER_NEAREST)
            half = HEIGHT // shrink
            lefts = [left + half, left - half] if behind else [left]
            for x0 in lefts:
                if abs(rotation[0, 2]) < 0.4 or abs(x0 + pixels.shape[1] / 2) < half:
                    parts.append(((x0, top), pixels, mask.copy()))
        return parts

    corners, smalls, masks = map(list, zip(*warped(8), strict=True))
    compensator = cv2.detail.ChannelsCompensator(4)
    compensator.feed(corners, smalls, masks)
    evened = [
        np.float32(compensator.apply(i, corners[i], smalls[i].copy(), masks[i]))
        for i in range(len(smalls))
    ]
    seams = cv2.detail.GraphCutSeamFinder("COST_COLOR").find(evened, corners, masks)
    parts = warped(1)
    blender = cv2.detail.MultiBandBlender(0, 6)
    area = cv2.detail.resultRoi([p[0] for p in parts], [p[2].shape[::-1] for p in parts])
    blender.prepare(area)
    for index, ((corner, pixels, mask), seam) in enumerate(zip(parts, seams, strict=True)):
        pixels = compensator.apply(index, corner, pixels.copy(), mask)
        seam = cv2.resize(cv2.dilate(seam.get(), None), mask.shape[::-1])
        blender.feed(np.int16(pixels), seam & mask, corner)
    blended = blender.blend(None, None)[0].clip(0, 255).astype(np.uint8)
    # The warper's pixel centres are at whole angles, and a panorama's are half a pixel on.
    shift = np.float32([[1, 0, area[0] + HEIGHT - 0.5], [0, 1, area[1] - 0.5]])
    whole = cv2.warpAffine(blended, shift, (2 * HEIGHT, HEIGHT), flags=cv2.INTER_CUBIC)
    cv2.imwrite(str(file), whole, [cv2.IMWRITE_JPEG_QUALITY, 95])
    return file


def stitcher(frames: list[Frame], folder: Path) -> Path:
    """`cv2.Stitcher`, which takes no angles. Leaving out a view counts as failing."""
    file = folder / "stitcher.jpg"

    def work() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_STITCHER_SECONDS,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        maker = cv2.Stitcher_create()
        maker.setPanoConfidenceThresh(0.5)
        images = [cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR) for frame in frames]
        if maker.estimateTransform(images) or len(maker.component()) < len(frames):
            return
        status, picture = maker.composePanorama()
        if not status:
            # It is cropped to what was seen, which is as much above the horizon as below.
            margin = max(picture.shape[1] // 2 - len(picture), 0)
            whole = cv2.copyMakeBorder(picture, margin // 2, margin - margin // 2, 0, 0, 0)
            first = OPTICAL @ maker.cameras()[0].R[:, 2]
            shift = round(math.atan2(first[1], first[0]) / math.tau * whole.shape[1])
            cv2.imwrite(str(file), np.roll(whole, shift, 1)[:, : 2 * len(whole)])

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join()
    if not file.exists():
        raise RuntimeError("out of time" if process.exitcode else "it could not join all the views")
    return file


def hugin(frames: list[Frame], folder: Path) -> Path:
    """Control points from the stated angles, then positions and photometry, nona and enblend."""

    def run(*words: object) -> None:
        threads = os.environ | {"OMP_NUM_THREADS": "1"}
        subprocess.run(
            list(map(str, words)), cwd=folder, env=threads, check=True, capture_output=True
        )

    names = [f"{index:02}.tif" for index in range(len(frames))]
    lens, (_, width) = frames[0].lens, frames[0].size
    height = round(width * lens.half_height / lens.half_width)  # Hugin takes square pixels.
    for name, frame in zip(names, frames, strict=True):
        Image.fromarray(frame.pixels).resize((width, height), Image.Resampling.LANCZOS).save(
            folder / name
        )
    angles = ",".join(
        f"y{i}={-f.pose.degrees()[0]:.4f},p{i}={f.pose.degrees()[1]:.4f}"
        for i, f in enumerate(frames)
    )
    project = ("-o", "p.pto", "p.pto")
    run("pto_gen", "-p", 0, "-f", lens.fov_deg[0], "-o", "p.pto", *names)
    run("pto_var", "--set", angles, *project)
    run("cpfind", "--prealigned", "--fullscale", "-n", 1, *project)
    run("cpclean", *project)
    run("pto_var", "--opt", "y,p,r", *project)
    run("autooptimiser", "-n", *project)
    run("pto_var", "--opt", "Eev,Er,Eb,Vb,Vc", *project)
    run("vig_optimize", *project)
    run(
        "pano_modify",
        "-p",
        2,
        "--fov=360x180",
        f"--canvas={2 * HEIGHT}x{HEIGHT}",
        "--output-exposure=AUTO",
        *project,
    )
    run("nona", "-m", "TIFF_m", "-z", "NONE", "-o", "part", "p.pto")
    parts = sorted(path.name for path in folder.glob("part*.tif"))
    run(
        "enblend",
        "-w",
        f"-f{2 * HEIGHT}x{HEIGHT}",
        "--compression=95",
        "-o",
        "hugin.jpg",
        *parts,
    )
    return folder / "hugin.jpg"


METHODS = {"opencv": opencv, "stitcher": stitcher, "hugin": hugin}
