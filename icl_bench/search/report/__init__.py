"""How a search is shown: its decision in words, the detail behind it, its figure and its views in the explorer."""
