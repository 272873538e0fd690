"""How a search's decisions are shown: in the terminal, in recommendation.md, in decisions.csv and as a figure."""
