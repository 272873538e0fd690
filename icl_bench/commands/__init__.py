"""One module for each subcommand of `icl-bench`, with a `run(arguments)`."""
