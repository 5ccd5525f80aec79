"""The shipped RViz config of a subject, fitted to one graph."""

from collections.abc import Collection

import yaml

from look_around_ros.files import shipped
from look_around_ros.nodes.view import View
from look_around_ros.settings.subjects import OBJECT, SCENE, rig_subject_named

FILES = {SCENE: "look_around.rviz", OBJECT: "object.rviz"}


def rviz_config(view: View, in_tf: Collection[str]) -> str:
    """A scene is seen from behind the camera, as far as the frames `in_tf` tell where that is."""
    name = FILES[rig_subject_named(view.subject)]
    config = yaml.safe_load(shipped("config", "rviz", name).read_text())
    manager = config["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = view.fixed_frame
    (robot,) = (display for display in manager["Displays"] if "Description Topic" in display)
    robot["Description Topic"]["Value"] = view.description_topic
    robot["Enabled"] = robot["Value"] = view.fixed_frame in in_tf
    staying, following = manager["Views"]["Current"], manager["Views"].pop("Saved", [])
    link = view.camera_frame.removesuffix("_upright").removesuffix("_optical")
    carriers = [frame for frame in (view.camera_frame, link, view.base_frame) if frame in in_tf]
    if following and carriers and view.fixed_frame in in_tf:
        staying["Target Frame"] = following[0]["Target Frame"] = carriers[0]
        if carriers[0] == view.camera_frame:
            manager["Views"] = {"Current": dict(following[0]), "Saved": [*following, staying]}
    elif view.centre:
        staying["Focal Point"] = dict(zip("XYZ", view.centre, strict=True))
    return yaml.safe_dump(config, sort_keys=False)
