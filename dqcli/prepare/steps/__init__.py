"""The catalogue of steps. Each turns one relation into another."""

from dqcli.prepare.steps.base import Step
from dqcli.prepare.steps.clip import Clip
from dqcli.prepare.steps.correlate import Correlate
from dqcli.prepare.steps.derive import Derive
from dqcli.prepare.steps.encode import Encode
from dqcli.prepare.steps.fill import Fill
from dqcli.prepare.steps.join import Join
from dqcli.prepare.steps.merge import Merge
from dqcli.prepare.steps.pca import Pca
from dqcli.prepare.steps.pivot import Pivot
from dqcli.prepare.steps.recode import Recode
from dqcli.prepare.steps.regress import Regress
from dqcli.prepare.steps.rescale import Rescale
from dqcli.prepare.steps.sample import Sample
from dqcli.prepare.steps.score import Score
from dqcli.prepare.steps.select import Drop, Rename, Select
from dqcli.prepare.steps.statistics import Statistics
from dqcli.prepare.steps.summarize import Summarize
from dqcli.prepare.steps.union import Union
from dqcli.prepare.steps.universe import Universe
from dqcli.prepare.steps.where import Where
from dqcli.prepare.steps.window import Window

STEPS: dict[str, type[Step]] = {
    step.name: step
    for step in (
        *(Window, Where, Select, Rename, Drop, Sample),
        *(Join, Merge, Union, Universe),
        *(Summarize, Pivot),
        *(Derive, Encode, Recode, Fill, Rescale, Clip),
        *(Statistics, Correlate, Regress, Pca, Score),
    )
}
