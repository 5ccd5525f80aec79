"""The shipped RViz config of a subject, fitted to one graph."""

import yaml

from look_around_ros.files import shipped
from look_around_ros.nodes.view import View
from look_around_ros.settings.subjects import OBJECT, SCENE, subject_named

FILES = {SCENE: "look_around.rviz", OBJECT: "object.rviz"}


def rviz_config(view: View, camera_in_tf: bool) -> str:
    """Where TF has the camera, a scene is seen from behind it, wherever it turns or is driven."""
    name = FILES[subject_named(view.subject)]
    config = yaml.safe_load(shipped("config", "rviz", name).read_text())
    manager = config["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = view.fixed_frame
    for display in manager["Displays"]:
        if "Description Topic" in display:
            display["Description Topic"]["Value"] = view.description_topic
    staying, following = manager["Views"]["Current"], manager["Views"].get("Saved", [])
    for each in following:
        each["Target Frame"] = view.camera_frame
    if following and camera_in_tf:
        staying["Target Frame"] = view.camera_frame
        manager["Views"] = {"Current": dict(following[0]), "Saved": [*following, staying]}
    elif view.centre:
        staying["Focal Point"] = dict(zip("XYZ", view.centre, strict=True))
    return yaml.safe_dump(config, sort_keys=False)
