"""What HTTP and gRPC share at the door, so that a key has one rate and the gateway one measure of memory."""

from memesift.serving.gateway.access.allowances import Room
from memesift.serving.gateway.access.keyring import Keyring
from memesift.serving.gateway.service import Service


class Door:
    def __init__(self, service: Service) -> None:
        self.keyring = Keyring(service.home.keys)
        self.room = Room()
        self.settings = service.home.settings
        self.metrics = service.metrics
