"""Frames, and light stand-ins for the heavy models."""

import json

import numpy as np
from fastapi import FastAPI
from minigrid.core.constants import COLOR_NAMES
from minigrid.core.grid import Grid
from minigrid.core.world_object import Key

from setle_encoder.perception.components.segmenter import ComponentSegmenter
from setle_encoder.serving.http import answer_errors
from setle_encoder.serving.run import Listener
from setle_encoder.worker.vision.routes import add_routes


def grid_with(*things):
    """A MiniGrid render with each of the things on a tile of its own, from left to right."""
    grid = Grid(2 * len(things) + 1, 3)
    for index, thing in enumerate(things):
        grid.set(2 * index + 1, 1, thing)
    return grid.render(8, (-1, -1))


def keys_of_every_colour():
    return grid_with(*map(Key, COLOR_NAMES))


def cosines(features):
    units = features / np.linalg.norm(features, axis=1, keepdims=True)
    return (units @ units.T)[np.triu_indices(len(units), 1)]


class ColourBlind:
    """An image model that sees only how large a crop is."""

    id = "colour-blind"

    def __init__(self):
        self.crops_seen = 0

    def embed(self, crops):
        self.crops_seen += len(crops)
        turns = np.array([len(crop) for crop in crops]) / 100
        return np.stack([np.cos(turns), np.sin(turns)], axis=1).astype(np.float32)


def serve_stand_ins():
    app = FastAPI()
    app.state.queues = []
    add_routes(app, ComponentSegmenter(), ColourBlind())
    answer_errors(app)
    Listener("127.0.0.1", 0, "SETLE_WORKER_KEY").serve(
        app, lambda url: print(json.dumps({"url": url}), flush=True)
    )
