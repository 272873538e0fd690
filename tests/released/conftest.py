collect_ignore = ["format_1"]  # a study of its own, which the tests copy and run
