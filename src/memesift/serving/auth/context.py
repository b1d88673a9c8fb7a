"""The state that the HTTP and gRPC guards share, so that both count against the same limits."""

from memesift.serving.auth.key_cache import KeyCache
from memesift.serving.auth.rate_limits import MemoryBudget, RateLimits
from memesift.serving.gateway.service import Service


class AccessContext:
    def __init__(self, service: Service) -> None:
        self.rate_limits = RateLimits(service.home.engine)
        self.key_cache = KeyCache(service.home.keys, self.rate_limits)
        self.memory = MemoryBudget()
        self.settings = service.home.settings
        self.metrics = service.metrics
