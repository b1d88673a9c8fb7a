"""API keys, and the console's sessions."""

from sqlalchemy import Engine


class Keys:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
