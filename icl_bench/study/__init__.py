"""The paper's study, which explains how a model responds to demos.

experiment  what an experiment is and sees    catalog    the built-in ones, with selectors, and the user's
selection   which cells run which of them     cell       takes them through their rounds, and replays them
recording   plans and records, in blocks      pruning    which replies they can still use
result      what is stored                    analysis/  its figures, verdicts and advice
report/     its pages
"""
