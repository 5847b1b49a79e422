"""Try the bandit before trusting it: replays of full tables, and estimates from logs.

Pictures are in `streambandit.evaluation.plots`, which needs matplotlib.
"""

from streambandit.evaluation.comparison import Comparison, compare
from streambandit.evaluation.estimates import Estimate, Mean
from streambandit.evaluation.hindsight import best_sequence_losses
from streambandit.evaluation.log import Log
from streambandit.evaluation.off_policy import evaluate_bandit, evaluate_policy, warm_start
from streambandit.evaluation.scores import Score
from streambandit.evaluation.table import Table
from streambandit.evaluation.waits import Waits

__all__ = [
    "Comparison",
    "Estimate",
    "Log",
    "Mean",
    "Score",
    "Table",
    "Waits",
    "best_sequence_losses",
    "compare",
    "evaluate_bandit",
    "evaluate_policy",
    "warm_start",
]
