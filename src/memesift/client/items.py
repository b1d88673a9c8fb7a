from memesift_client.items import Item as Item
from memesift_client.items import PictureSource as PictureSource
from memesift_client.items import fields_of as fields_of
from memesift_client.items import refusal_of as refusal_of
