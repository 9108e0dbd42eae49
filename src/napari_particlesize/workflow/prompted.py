"""From prompts to refined particles."""

from collections.abc import Sequence

from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.prompt import Point, Prompt
from napari_particlesize.core.result import EdgeModel
from napari_particlesize.core.settings.sam import SamSettings
from napari_particlesize.measure import edges
from napari_particlesize.methods.nested import without_copies
from napari_particlesize.methods.prompts import Prompter
from napari_particlesize.models.sam import INPUT, load_sam
from napari_particlesize.workflow import edits


class Prompted:
    """Answers prompts, keeping SAM's view of the frame that it was last asked about."""

    def __init__(self) -> None:
        self._prompter: Prompter | None = None
        self._settings: SamSettings | None = None
        self._fitting_model: EdgeModel | None = None

    def prepare(
        self,
        frame: edits.Frame,
        settings: SamSettings,
        centre: Point,
        view: float,
        progress: Progress = silent,
    ) -> None:
        """Do all the slow work for a click near `centre`, when the user sees `view` pixels across."""
        detected = self._for(frame, settings, progress).prepare(centre, view, progress)
        if self._fitting_model is None and len(detected):
            self._fitting_model = edges.choose_edge_model([edges.edge_evidence(frame.image, detected)])

    def outline(
        self,
        frame: edits.Frame,
        settings: SamSettings,
        prompts: Sequence[Prompt],
        *,
        model: EdgeModel | None = None,
        view: float = INPUT,
        progress: Progress = silent,
    ) -> tuple[Particles, EdgeModel | None]:
        """Return the particles that the prompts point at, each once, and the edge model that was used."""
        prompter = self._for(frame, settings, progress)
        # Neighbours in turn, so that each window is encoded once.
        prompts = sorted(prompts, key=lambda prompt: [at // (INPUT / 2) for at in prompt.points[0]])
        answers = []
        for done, prompt in enumerate(prompts):
            step = span(progress, done / len(prompts), (done + 1) / len(prompts))
            step(0)
            answers.append(prompter.segment(prompt, view, step))
        found = answers[0] if len(answers) == 1 else Particles.chain(answers)
        if len(found) > 1:
            found = without_copies(found)
        return edits.refined(frame, found, model or self._fitting_model)

    def _for(self, frame: edits.Frame, settings: SamSettings, progress: Progress) -> Prompter:
        if self._prompter is None or self._prompter.image is not frame.image or settings != self._settings:
            self._prompter = Prompter(load_sam(settings, progress), frame.image)
            self._settings, self._fitting_model = settings, None
        return self._prompter
