"""A user's class whose errors are easy to work out."""


class Shifted:
    def __init__(self, by=0.0, tag=""):
        self.by, self.tag = by, tag

    def step(self, value):
        if self.by > 100:
            raise ValueError(f"too far {self.tag}")
        return value + self.by if self.by > -100 else float("nan")
