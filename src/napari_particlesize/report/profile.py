"""The intensity across one particle's edge."""

from matplotlib.axes import Axes

from napari_particlesize.measure.edges import EdgeProfile
from napari_particlesize.report.figures import PAPER, Theme, finish, legend


def profile(axes: Axes, edge: EdgeProfile, *, theme: Theme = PAPER) -> None:
    """Draw the mean profile, the fitted edge and where the outline lies."""
    axes.plot(edge.distance_px, edge.intensity, "o", color=theme.series[5], markersize=2.5, label="Measured")
    axes.plot(edge.distance_px, edge.fitted, color=theme.series[1], linewidth=1.2, label="Fitted")
    axes.axvline(0, color=theme.foreground, linewidth=0.8, label="Outline")
    axes.axvline(edge.edge_px, color=theme.series[1], linewidth=0.8, linestyle="--", label="Fitted edge")
    finish(axes, "Distance outwards from the outline (px)", "Intensity", theme)
    legend(axes, theme, where="best")
