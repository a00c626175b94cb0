"""A journal's rules for figures, and the look of each method."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from matplotlib.colors import to_rgb
from matplotlib.font_manager import fontManager
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from smoothbench.reporting.presentation import Listed

DATA_GREY = "#c8c8c8"

# Mostly from the colour-blind-safe palettes of Okabe and Ito and of Paul Tol. Dashes and markers
# carry the same information, so that nothing is lost in grey.
COLOURS = [
    *("#D55E00", "#0072B2", "#009E73", "#882255", "#56B4E9", "#E69F00"),
    *("#332288", "#CC79A7", "#999933", "#555555", "#117733", "#AA4499"),
]
DASHES = [
    *((), (4.5, 1.3), (5, 1, 1, 1), (1.3, 0.9), (9, 1.6), (4, 1, 1, 1, 1, 1)),
    *((2.6, 1), (8, 1, 3, 1), (1, 1.8), (10, 1, 1, 1), (3, 2.4), (1, 0.8, 1, 2.2)),
]
MARKERS = "os^Dv<>PXph*"


@dataclass(frozen=True)
class Look:
    colour: str
    dashes: tuple[float, ...]
    marker: str

    @classmethod
    def numbered(cls, position: int, colour: str | None = None) -> "Look":
        """Past the twelfth method, colours come round again with other dashes and markers."""
        lap, i = divmod(position, len(COLOURS))
        other = (i + lap) % len(COLOURS)
        return cls(colour or COLOURS[i], DASHES[other], MARKERS[other])

    @property
    def line(self) -> dict[str, Any]:
        """Arguments for `Axes.plot`."""
        return {"color": self.colour, "linestyle": (0, self.dashes) if self.dashes else "-"}

    def pale(self, white: float = 0.72) -> tuple[float, float, float]:
        """The colour mixed with white, and so opaque, since journals refuse transparency."""
        red, green, blue = (white + (1 - white) * channel for channel in to_rgb(self.colour))
        return red, green, blue


class Journal(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    widths_mm: list[PositiveFloat] = Field(min_length=1)
    max_height_mm: PositiveFloat
    font: Listed[str]
    font_size_pt: PositiveFloat
    two_column: bool

    @classmethod
    def read(cls, path: Path) -> "Journal":
        try:
            return cls.model_validate(yaml.safe_load(path.read_bytes()))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise ValueError(f"{path}: {where}: {first['msg']}") from None
        except yaml.YAMLError as error:
            raise ValueError(f"{path}: {' '.join(str(error).split())}") from None

    def is_wide(self, width_mm: float) -> bool:
        """Whether a float of this width must span both columns."""
        return self.two_column and width_mm > min(self.widths_mm) + 1

    @property
    def installed_font(self) -> str:
        """The first of the journal's fonts that this machine has, else Matplotlib's own."""
        installed = set(fontManager.get_font_names())
        return next((font for font in self.font if font in installed), "DejaVu Sans")

    @property
    def character_pt(self) -> float:
        """The width to allow for an average character. DejaVu is wider than the journals' fonts."""
        return self.font_size_pt * (0.61 if "DejaVu" in self.installed_font else 0.52)

    @property
    def rc(self) -> dict[Any, Any]:
        """Matplotlib settings: one text size, embedded TrueType fonts, no line under 0.3 pt."""
        font = self.installed_font
        settings: dict[str, Any] = {
            "font.family": list(dict.fromkeys([font, "DejaVu Sans"])),
            "font.size": self.font_size_pt,
            "mathtext.fontset": "custom",
            **{"mathtext.rm": font, "mathtext.it": f"{font}:italic", "mathtext.bf": f"{font}:bold"},
            **{"mathtext.sf": font, "mathtext.cal": f"{font}:italic", "mathtext.fallback": "stix"},
            "pdf.fonttype": 42,
            "ps.fonttype": 42,
            "figure.figsize": (min(self.widths_mm) / 25.4, 65 / 25.4),
            "figure.dpi": 72,
            "axes.titlesize": "medium",
            "axes.titlelocation": "left",
            "axes.titley": 1.0,
            "axes.titlepad": 4,
            "axes.linewidth": 0.5,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.xmargin": 0.03,
            "lines.linewidth": 0.9,
            "lines.scale_dashes": False,
            "lines.markersize": 3.5,
            "lines.markeredgewidth": 0.5,
            "patch.linewidth": 0.5,
            "hatch.linewidth": 0.3,
            "legend.frameon": False,
            "legend.framealpha": 1,
            "legend.handlelength": 3,
            "legend.handletextpad": 0.5,
            "legend.columnspacing": 1.5,
            "legend.labelspacing": 0.3,
            "legend.borderpad": 0,
            "legend.borderaxespad": 0.3,
        }
        for axis in "xy":
            major = f"{axis}tick.major"
            settings |= {f"{major}.size": 2.5, f"{major}.width": 0.5, f"{major}.pad": 2}
        return settings
