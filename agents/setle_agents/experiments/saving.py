"""A report's pictures, as files in its folder."""

import io

from matplotlib.figure import Figure

from setle_agents.experiments.execution.folder import Folder
from setle_agents.experiments.text import slug


def save(folder: Folder, title: str, figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    return folder.write(f"{slug(title).lower()}.png", image.getvalue()).name
