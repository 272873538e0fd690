"""How many demonstrations does a prompt need, which ones, and how sure is that?"""

from icl_bench.core.trial import Trial
from icl_bench.experiments.experiment import Experiment
from icl_bench.experiments.matrix import single_demos

__all__ = ["Experiment", "Trial", "single_demos"]
