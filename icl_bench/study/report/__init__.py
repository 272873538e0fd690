"""How the study is shown: in Markdown and CSV, in figures, in the explorer and in the terminal."""
