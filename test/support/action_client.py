"""Calling the action, as a behaviour tree would."""

from look_around_msgs.action import Look
from rclpy.action import ActionClient


class Client:
    def __init__(self, graph):
        self.graph, self.feedback = graph, []
        self._client = ActionClient(graph.node, Look, f"{graph.home}/look_around/look")
        graph.ready()
        graph.until(self._client.server_is_ready)

    def send(self, **goal):
        def hear(message):
            self.feedback.append(message.feedback)

        return self.answer(self._client.send_goal_async(Look.Goal(**goal), hear))

    def answer(self, future):
        self.graph.until(future.done)
        return future.result()

    def end(self, handle):
        answer = self.answer(handle.get_result_async())
        return answer.status, answer.result
