"""MuJoCo, which renders in software unless MUJOCO_GL says otherwise."""

import importlib.util
import os

from look_around_ros.errors import InputError, MissingExtraError, describe, needs_extra

os.environ.setdefault("MUJOCO_GL", "osmesa")
# The rasteriser's own threads cost more than they save on frames this small.
os.environ.setdefault("LP_NUM_THREADS", "0")
# A CUDA build of torch loads triton late, whose LLVM crashes if OSMesa's was loaded first.
if importlib.util.find_spec("triton"):
    importlib.import_module("triton")
try:
    with needs_extra("mujoco"):
        import mujoco
except MissingExtraError:
    raise
except (AttributeError, ImportError, RuntimeError) as error:  # PyOpenGL found no library.
    raise InputError(
        f"MuJoCo cannot render with MUJOCO_GL={os.environ['MUJOCO_GL']}: "
        f"for osmesa, run `apt install libosmesa6` ({describe(error)})"
    ) from error

__all__ = ["mujoco"]
