"""A trial in which frames on the way count. The agent runs in a robot's explorer."""

from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Prediction
from look_around_ros.agents.canvas import Canvas
from look_around_ros.errors import InputError
from look_around_ros.geometry import sphere
from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.learning.trials import SphereTrial
from look_around_ros.memory.sphere import SphereMemory
from look_around_ros.moving_explorer import MovingExplorer
from look_around_ros.rig.frame import Frame
from look_around_ros.sequencer.explore import MovingHead
from look_around_ros.sequencer.machine import Sequencer
from look_around_ros.sequencer.travel import travel
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Pose


class ExactMemory(SphereMemory):
    """For frames whose poses and colours need no correction. It hands them on and keeps none."""

    def add(self, frame: Frame, device: torch.device, detail: int | None) -> Glimpse:
        return Glimpse.of_pixels(frame.pixels, frame.pose, frame.lens, device, detail, frame.roll)

    def add_on_the_way(
        self, frame: Frame, device: torch.device, detail: int | None
    ) -> Glimpse | None:
        return self.add(frame, device, detail)


class SecondsTrial(SphereTrial):
    prediction: Prediction
    """At the end of the latest `play`."""

    def restart(self, starts: Tensor) -> tuple[Tensor, Tensor | None]:
        starts, recorded = super().restart(starts)
        if recorded is not None and not recorded.all():
            raise InputError(
                "a scene has holes within the head's reach, which frames on the way would show: "
                "give the limits of the rig that recorded it, or use --task sphere --seconds"
            )
        self._mosaic = Canvas(len(starts), starts.device)
        return starts, None

    def look(self, poses: Tensor) -> Glimpse:
        assert self._mosaic
        self._mosaic.paste(glimpse := self._glimpse(poses))
        return glimpse

    def follow(self, route: Tensor) -> Canvas:
        """The frames at the poses of one `route` [T, 2], in every scene."""
        self.restart(route[:1].expand(self.scenes, -1))
        assert isinstance(self._mosaic, Canvas)
        lens = self.space.lens
        for pose in route[:, None]:  # The scenes share the rays of one pose.
            views = self.world.views(pose[None], lens, lens.size_matching(self.world.height))
            self._mosaic.paste(Glimpse(views[:, 0], pose.expand(self.scenes, -1), lens))
        return self._mosaic

    def seen_share(self) -> Tensor:
        """[B] of the sphere."""
        assert self._mosaic
        return sphere.sphere_mean(self._mosaic.seen[:, 0])

    def play(
        self, agent: Agent[Any], policy: str, budget: Budget, start: Pose
    ) -> dict[str, Tensor]:
        """One episode in this trial's one scene. Returns the facts [1] of its end."""
        head, lens, device = self.space.head, self.space.lens, self.space.device
        self.restart(torch.tensor([start], device=device))

        def look(pose: Pose) -> Frame:
            pixels = to_bytes(self.look(torch.tensor([pose], device=device)).image[0])
            return Frame(pixels, pose, lens)

        explorer = MovingExplorer(agent, policy, head, budget, memory=ExactMemory())
        sequencer, source, frames = Sequencer(head), MovingHead(head, start, look), 0
        sequencer.start()
        while sequencer.looking:
            frames += 1 + sum(1 for _ in travel(sequencer, explorer, source.on_the_way))
            sequencer.arrive(pose := source.follow(sequencer.route) if sequencer.route else start)
            sequencer.see()
            decision = explorer.see(source.capture())
            sequencer.decide(decision.best, decision.ended, decision.route)
        self.prediction, expected = explorer.predict(), explorer.expected_over_all()
        facts = {"error": self.error(self.prediction).item(), "seen": self.seen_share().item()}
        facts |= {"frames": frames, "seconds": decision.seconds, "pan": pose.pan, "tilt": pose.tilt}
        facts["expected"] = torch.nan if expected is None else expected
        ends = {name: torch.tensor([float(value)]) for name, value in facts.items()}
        return ends | {"active": torch.tensor([True])}
