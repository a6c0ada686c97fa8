"""The rules played one tick at a time on a scene, sharing no logic with the compiled game."""

import copy
import math

UP, DOWN, LEFT, RIGHT, WAIT = range(5)


class Reference:
    """A game that starts from a scene. It knows only the scene's rows, and takes its numbers from `rules`."""

    def __init__(self, scene, rules, steps=0):
        self.rules, self.steps, self.tick = rules, steps, 0
        self.lanes = {lane["row"]: lane for lane in scene["lanes"]}
        self.x, self.row = scene["x"], scene["row"]
        self.furthest, self.idle = scene.get("furthest", self.row), scene.get("idle", 0)
        self.last_gain = -scene.get("idle_ticks", 0)  # the tick of the last new furthest row

    def centre(self, lane, mover):
        wrap = self.rules.train_wrap if lane["kind"] == "rail" else self.rules.wrap
        return (mover["centre"] + lane["speed"] * self.tick + wrap) % (2 * wrap) - wrap

    def covered(self):
        lane = self.lanes[self.row]
        return any(
            abs(self.x - self.centre(lane, mover)) < mover["width"] / 2 + self.rules.cover_margin
            for mover in lane.get("movers", ())
        )

    def death(self):
        if abs(self.x) > self.rules.edge:
            return "edge"
        killer = {"road": "car", "rail": "train"}.get(self.lanes[self.row]["kind"])
        return killer if killer and self.covered() else None

    def afloat(self):
        lane = self.lanes[self.row]
        if lane["kind"] == "lilies":
            return self.x in lane.get("pads", ())
        return lane["kind"] != "logs" or self.covered()

    def target(self, action):
        if action in (UP, DOWN):
            return math.floor(self.x + 0.5), self.row + (1 if action == UP else -1)
        return self.x + (1 if action == RIGHT else -1), self.row

    def blocked(self, action):
        x, row = self.target(action)
        lane = self.lanes[row]
        return lane["kind"] == "grass" and (abs(x) > self.rules.last_column or x in lane.get("trees", ()))

    def stand(self, ticks):
        for _ in range(ticks):
            self.tick += 1
            if self.lanes[self.row]["kind"] == "logs":
                self.x += self.lanes[self.row]["speed"]
            if death := self.death():
                return death
        return None

    def hop(self, action):
        if self.blocked(action):
            return self.stand(self.rules.hop_ticks)
        target = self.target(action)
        for tick in range(1, self.rules.hop_ticks + 1):
            self.tick += 1
            if tick == self.rules.arrival_tick:
                self.x, self.row = target
            if death := self.death():
                return death
        return None if self.afloat() else "water"

    def wait(self):
        for tick in range(1, self.rules.wait_max + 1):
            if death := self.stand(1):
                return death
            if tick >= self.rules.wait_min and self.worth_waking():
                break
        return None

    def worth_waking(self):
        way_is_open = not self.blocked(UP) and not copy.copy(self).hop(UP)
        return (
            way_is_open or self.eagle_is_due(self.tick + 1) or copy.copy(self).stand(self.rules.arrival_tick)
        )

    def eagle_is_due(self, tick):
        return 0 < self.rules.eagle_seconds <= (tick - self.last_gain) / 60

    def move(self, action):
        """The cause of death, or None."""
        death = self.wait() if action == WAIT else self.hop(action)
        return death or ("eagle" if self.row <= self.furthest and self.eagle_is_due(self.tick) else None)

    def survives(self, action):
        return copy.copy(self).move(action) is None

    def step(self, action):
        """The reward, and the name of the ending or None."""
        rules = self.rules
        reward = rules.reward_step + rules.reward_down * (action == DOWN)
        reward += rules.reward_bump * (action == UP and self.blocked(UP))
        death = self.move(action)
        self.steps += 1
        self.idle += 1
        if death:
            return reward + rules.reward_death, death
        if self.row > self.furthest:
            self.furthest, self.idle, self.last_gain = self.row, 0, self.tick
            reward += rules.reward_row
        if self.idle >= rules.idle_limit:
            return reward + rules.reward_idle, "idle"
        return reward, "limit" if self.steps >= rules.step_limit else None
