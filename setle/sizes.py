"""The vector sizes of a window, an encoder or a namespace."""

import msgspec

from setle.errors import SchemaMismatch
from setle.records import Window


class Sizes(msgspec.Struct, frozen=True):
    """The length of each kind of vector, or None for a kind that has not occurred."""

    state: int | None = None
    object: int | None = None
    position: int | None = None
    params: int | None = None
    interaction: int | None = None

    def admit(self, window: Window) -> "Sizes":
        """These sizes, completed from the window. Raises `SchemaMismatch` where it disagrees."""
        state, object_, position, params, interaction = before = msgspec.structs.astuple(self)
        for index, item in enumerate(window.states):
            if (size := len(item.features)) != state:
                state = _first(f"states[{index}].features", state, size)
            count, size = item.objects.features.shape
            if count and size != object_:
                object_ = _first(f"states[{index}].objects.features", object_, size)
            if count and (size := item.objects.positions.shape[1]) != position:
                position = _first(f"states[{index}].objects.position", position, size)
        for index, step in enumerate(window.steps):
            if step.params is not None and len(step.params) != params:
                params = _first(f"steps[{index}].params", params, len(step.params))
            if step.interaction is not None and len(step.interaction) != interaction:
                interaction = _first(f"steps[{index}].interaction", interaction, len(step.interaction))
        after = state, object_, position, params, interaction
        return self if after == before else Sizes(*after)

    def merge(self, other: "Sizes") -> "Sizes":
        """The sizes that either has. Raises `SchemaMismatch` where both have one and they differ."""
        pairs = ((name, getattr(self, name), getattr(other, name)) for name in self.__struct_fields__)
        return Sizes(*(own if new in (None, own) else _first(name, own, new) for name, own, new in pairs))


def _first(field: str, expected: int | None, got: int) -> int:
    if expected is not None:
        raise SchemaMismatch(
            f"`{field}` has {got} numbers; expected {expected}. "
            "Sizes are fixed within a namespace, so use another namespace for other vectors"
        )
    return got
