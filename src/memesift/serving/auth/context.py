"""What HTTP and gRPC share at the door, so that a key has one rate and the gateway one measure of memory."""

from memesift.serving.auth.key_cache import KeyCache
from memesift.serving.auth.rate_limits import Room
from memesift.serving.gateway.service import Service


class AccessContext:
    def __init__(self, service: Service) -> None:
        self.keyring = KeyCache(service.home.keys)
        self.room = Room()
        self.settings = service.home.settings
        self.metrics = service.metrics
